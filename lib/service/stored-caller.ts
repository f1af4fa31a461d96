import { stdioWith } from '../control/service-side.ts';
import type { Caller } from '../system/caller.ts';
import { NOBODY, type User } from '../system/user.ts';

/** The caller of a duty's work on one workspace. It has the variables that were stored for that workspace, and no user. */
export function storedCaller(env: Record<string, string>, ended: AbortSignal, log: User['warn'] = NOBODY.warn): Caller {
  return { env, cwd: () => '/', stdio: stdioWith(), user: { ...NOBODY, warn: log }, job: { ended } };
}
