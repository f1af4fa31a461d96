import { askEveryService } from '../../control/connect.ts';
import type { ServiceMethods, SessionReport } from '../protocol.ts';

export async function allSessions(): Promise<SessionReport[]> {
  return (await askEveryService<SessionReport[], ServiceMethods>((service) => service.listSessions({}))).flat();
}

/** Ends the sessions of these workspaces with their turns, and exchanges their git work. `reason` is for their clients. */
export async function endSessions(keys: string[], reason: string): Promise<void> {
  if (keys.length === 0) return;
  await askEveryService<unknown, ServiceMethods>((service) =>
    Promise.all([...new Set(keys)].map((workspace) => service.closeSessions({ workspace }, reason))),
  );
}
