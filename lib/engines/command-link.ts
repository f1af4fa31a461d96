import { engineLink } from '../link/engine-link.ts';
import type { Link } from '../link/link.ts';
import { type Process, start } from '../system/processes.ts';
import { startInForeground } from '../system/tether.ts';

/** A link over an engine's `exec` command. `execArguments` go between that word and the command to run. */
export function commandLink(executable: () => string, execArguments: string[]): Link {
  const exec = (command: readonly string[]): Process => {
    const running = start(executable(), ['exec', ...execArguments, ...command], { detached: true });
    const stop = (): void => {
      running.stdin.destroy();
      running.stop();
    };
    return { ...running, stop };
  };
  return engineLink(
    (command) => Promise.resolve(exec(command)),
    (command) => Promise.resolve(startInForeground(executable(), ['exec', '--tty', ...execArguments, ...command])),
  );
}
