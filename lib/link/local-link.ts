import { start } from '../system/processes.ts';
import { type Link, LOADER } from './link.ts';

/** The host itself as a workspace. */
export function localLink(env: NodeJS.ProcessEnv = process.env): Link {
  const [shell, ...args] = LOADER;
  return {
    startLoader: () => Promise.resolve(start(shell, args, { env, detached: true })),
    close: () => Promise.resolve(),
  };
}
