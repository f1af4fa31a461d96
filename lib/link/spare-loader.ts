import type { Process } from '../system/processes.ts';

const KEEP_MS = 30_000;

/** The part of a `Link` that is needed here. */
type LoaderSource = { startLoader(): Promise<Process> };

/** Starting a loader takes two round trips, or a whole SSH login to a remote engine. So each link may keep a spare one. */
const spares = new WeakMap<LoaderSource, Promise<Process>>();

/** The link's spare loader, or else a new one. */
export function takeLoader(link: LoaderSource): Promise<Process> {
  const spare = spares.get(link);
  spares.delete(link);
  return spare ?? link.startLoader();
}

/** Starts a spare loader, when another script on this link is expected soon. One that has ended is never handed out. */
export function keepSpareLoader(link: LoaderSource, start = (): Promise<Process> => link.startLoader()): void {
  if (spares.has(link)) return;
  const spare = start();
  spares.set(link, spare);
  const withdraw = (): boolean => spares.get(link) === spare && spares.delete(link);
  spare.then((loader) => {
    const expiry = setTimeout(() => {
      if (!withdraw()) return;
      loader.stdin.end();
      loader.stop();
    }, KEEP_MS).unref();
    const forget = (): void => {
      withdraw();
      clearTimeout(expiry);
    };
    loader.exited.then(forget, forget);
  }, withdraw);
}
