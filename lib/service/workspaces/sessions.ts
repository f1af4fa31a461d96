import { askEveryService } from '../../control/connect.ts';
import type { ServiceMethods, SessionReport } from '../protocol.ts';

export async function allSessions(): Promise<SessionReport[]> {
  return (await askEveryService<SessionReport[], ServiceMethods>((service) => service.listSessions({}))).flat();
}

/** Ends these sessions with their turns, and exchanges their git work. `reason` is for their clients. */
export async function endSessions(sessions: SessionReport[], reason: string): Promise<void> {
  if (sessions.length === 0) return;
  await askEveryService<unknown, ServiceMethods>((service) =>
    Promise.all(sessions.map(({ workspace, container }) => service.closeSessions({ workspace, container }, reason))),
  );
}
