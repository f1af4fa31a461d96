import { Failure } from '../system/errors.ts';
import type { Process } from '../system/processes.ts';
import { type Link, LOADER } from './link.ts';

/** A Link over any engine's way to start a command in a container. Closing it closes every command's streams. */
export function engineLink(
  exec: (command: readonly string[]) => Promise<Process>,
  startOnTerminal: Link['startOnTerminal'] = () => Promise.reject(new Error('This link has no terminal.')),
  release?: () => void,
): Link {
  const running = new Set<Process>();
  let isClosed = false;
  return {
    async startLoader() {
      const started = isClosed ? undefined : await exec(LOADER);
      if (!started || isClosed) {
        started?.stop();
        throw new Failure('link-closed', 'The connection to the container is closed.', { fix: 'Try again.' });
      }
      running.add(started);
      const forget = (): boolean => running.delete(started);
      started.exited.then(forget, forget);
      return started;
    },
    startOnTerminal,
    close() {
      isClosed = true;
      for (const started of running) started.stop();
      release?.();
      return Promise.resolve();
    },
  };
}
