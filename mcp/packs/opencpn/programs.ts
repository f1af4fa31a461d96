import { Failure } from '../../../lib/system/errors.ts';
import { homeFolder } from '../../../lib/system/paths.ts';
import { findOnPath, finish } from '../../../lib/system/processes.ts';
import { startTethered } from '../../../lib/system/tether.ts';
import type { SetupProblem } from '../../frame/tool.ts';

/** `opencpn-cli` gets longer, since installing a plugin downloads it. */
const TIMEOUTS_MS = { opencpn: 30_000, 'opencpn-cli': 300_000 };
const OUTPUT_CHARACTERS = 12_000;
const INSTALL = 'Install OpenCPN on the host, and put its programs on PATH.';

type Program = keyof typeof TIMEOUTS_MS;

export function missingPrograms(): SetupProblem[] {
  return Object.keys(TIMEOUTS_MS)
    .filter((name) => !findOnPath(name))
    .map((name) => ({ problem: `${name} is not on PATH.`, fix: INSTALL, isOptional: true }));
}

export async function runProgram(
  name: Program,
  args: string[],
  signal: AbortSignal,
): Promise<{ output: string; log?: string }> {
  const program = findOnPath(name);
  if (!program) throw new Failure('not-set-up', `${name} is not on the host's PATH.`, { fix: INSTALL });
  signal.throwIfAborted();
  // The program loads libraries, so it must not start in the project's folder.
  const running = startTethered(program, args, { cwd: homeFolder() });
  const stop = (): void => running.stop();
  signal.addEventListener('abort', stop);
  running.stdin.end();
  const outcome = await finish(running, name, TIMEOUTS_MS[name]).finally(() =>
    signal.removeEventListener('abort', stop),
  );
  const [output = '', log] = [outcome.stdout, outcome.stderr].map((text) => text.trim().slice(-OUTPUT_CHARACTERS));
  if (outcome.status === 0) return { output, log: log || undefined };
  throw new Failure('program-failed', `${name} failed: ${log || output || `status ${outcome.status}`}`, {
    fix: name === 'opencpn' ? 'Check that OpenCPN is running on the host.' : "Check the plugin's exact name.",
  });
}
