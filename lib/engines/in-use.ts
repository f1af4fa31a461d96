import { releaseIdleSessions } from '../control/connect.ts';
import { poll } from '../system/poll.ts';
import type { Container, Engine } from './engine.ts';

/** The commands of a session that has just closed take a moment to end. */
const ENDING_LIMIT_MS = 1000;

/** Makes an engine's `isInUse`. A warm session runs commands too, so idle sessions are closed before the verdict. */
export function besidesIdleSessions(hasCommands: (id: string) => Promise<boolean>): Engine['isInUse'] {
  return async (id) => {
    if (!(await hasCommands(id))) return false;
    await releaseIdleSessions({ container: id });
    return !(await poll(async () => !(await hasCommands(id)), { limitMs: ENDING_LIMIT_MS, everyMs: 50 }));
  };
}

export async function isAnyInUse(engine: Engine, containers: Container[]): Promise<boolean> {
  return (await Promise.all(containers.map(({ id }) => engine.isInUse(id)))).includes(true);
}
