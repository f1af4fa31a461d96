import { engineLink } from '../link/engine-link.ts';
import type { Link } from '../link/link.ts';
import { Failure } from '../system/errors.ts';
import { findOnPath, type Process, run, start, type StartOptions } from '../system/processes.ts';
import { startInForeground } from '../system/tether.ts';

/** The program of an engine that we drive through its command line. */
interface EngineCommand {
  /** Throws if the engine is not installed. */
  path: () => string;
  /** Gives the output. Any failure means that the engine is not working. */
  run: (args: string[], timeoutMs?: number) => Promise<string>;
  notWorking: (stderr: string) => Failure;
}

export function engineCommand(name: string, title: string, fixes: { missing: string; down: string }): EngineCommand {
  const command: EngineCommand = {
    path() {
      const found = findOnPath(name);
      if (!found) throw new Failure('engine-missing', `${title} is not installed.`, { fix: fixes.missing });
      return found;
    },
    async run(args, timeoutMs) {
      const { status, stdout, stderr } = await run(command.path(), args, { timeoutMs });
      if (status !== 0) throw command.notWorking(stderr);
      return stdout;
    },
    notWorking: (stderr) =>
      new Failure('engine-down', `${title} is not working: ${stderr.trim()}`, { fix: fixes.down }),
  };
  return command;
}

/** Runs a subcommand that Docker and Podman spell alike, and gives its output. */
export async function engineOutput(
  name: string,
  args: string[],
  options: StartOptions & { timeoutMs?: number; fix?: string } = {},
): Promise<string> {
  const { timeoutMs = 10 * 60_000, fix = 'Correct the cause, such as a full disk, and try again.', ...where } = options;
  const program = findOnPath(name);
  if (!program) throw new Failure('cannot-start', `Cannot run ${name}.`, { fix: 'Install it, or put it on PATH.' });
  const { status, stdout, stderr } = await run(program, args, { ...where, timeoutMs });
  if (status === 0) return stdout;
  const subcommand = args.slice(0, ['network', 'volume'].includes(args[0] ?? '') ? 2 : 1).join(' ');
  throw new Failure('engine-refused', `\`${name} ${subcommand}\` failed: ${stderr.trim()}`, { fix });
}

/** A link over an engine's `exec` command. `execArguments` go between that word and the command to run. */
export function commandLink({ path }: EngineCommand, execArguments: string[]): Link {
  const exec = (command: readonly string[]): Process => {
    const running = start(path(), ['exec', ...execArguments, ...command], { detached: true });
    const stop = (): void => {
      running.stdin.destroy();
      running.stop();
    };
    return { ...running, stop };
  };
  return engineLink(
    (command) => Promise.resolve(exec(command)),
    (command) => Promise.resolve(startInForeground(path(), ['exec', '--tty', ...execArguments, ...command])),
  );
}
