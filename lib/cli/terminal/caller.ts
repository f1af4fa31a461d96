import type { Caller } from '../../system/caller.ts';
import { TERMINAL_USER } from './user.ts';

/** Whoever started this process. */
export function terminalCaller(assumesYes = false): Caller {
  return { env: process.env, cwd: () => process.cwd(), stdio: process, user: { ...TERMINAL_USER, assumesYes } };
}
