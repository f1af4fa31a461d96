import { caller } from '../system/caller.ts';
import { start } from '../system/processes.ts';
import { startInForeground } from '../system/tether.ts';
import { type Link, LOADER } from './link.ts';

/** The host itself as a workspace. */
export function localLink(env: NodeJS.ProcessEnv = caller().env): Link {
  const [shell, ...args] = LOADER;
  return {
    startLoader: () => Promise.resolve(start(shell, args, { env, detached: true })),
    startOnTerminal: ([program = '', ...words]) => Promise.resolve(startInForeground(program, words, { env })),
    close: () => Promise.resolve(),
  };
}
