import { version } from '../../package.json';
import { caller } from '../system/caller.ts';
import { note } from '../system/dialog.ts';
import { readText, writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { parseObject } from '../system/fields.ts';
import { cachePath } from '../system/paths.ts';
import { startAndLeave } from '../system/processes.ts';
import { FOLDER, PROGRAM, thisInstallation } from './installation.ts';

const DAY_MS = 24 * 3600_000;
const CHECK_LIMIT_MS = 8000;
/** A credential helper or an SSH agent may open a window, so a source that needs one goes unchecked. */
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  GIT_SSH_COMMAND: 'ssh -o BatchMode=yes -o IdentityAgent=none',
  GIT_CONFIG_COUNT: '1',
  GIT_CONFIG_KEY_0: 'credential.helper',
  GIT_CONFIG_VALUE_0: '',
};

interface LastCheck {
  at: number;
  /** The installation and the `update-source` that the check was made for. */
  subject: string;
  newer?: string;
}

// The name carries the version of its format.
const recordFile = (): string => cachePath('update-check-v1.json');
const subjectOf = (setting = ''): string => JSON.stringify([FOLDER, version, setting]);

/** Prints what the last check found, and starts the next if it is due. It never waits and never fails. */
export function mentionUpdate(setting: string | undefined): void {
  try {
    const last = ifPossible(() => parseObject<LastCheck>(readText(recordFile())));
    const subject = subjectOf(setting);
    const newer = last?.subject === subject ? last.newer : undefined;
    if (newer) note(`An update is available: ${newer}. To install it, run: codex-devpod update`);
    if (last && Math.abs(Date.now() - last.at) < DAY_MS) return;
    if (thisInstallation().origin === undefined) return;
    // The time is recorded first, so that a check that fails is not repeated either.
    record(subject, newer);
    const env = { ...caller().env, ...NO_PROMPTS, CODEX_DEVPOD_UPDATE_SOURCE: setting };
    startAndLeave(process.execPath, [PROGRAM, '__check-update'], { cwd: '/', env });
  } catch {
    // A cache that cannot be written only means no notice.
  }
}

/** The work of the process that `mentionUpdate` starts. */
export async function checkInBackground(): Promise<number> {
  // This process leads a group, so killing the group ends git and SSH too.
  process.once('exit', () => process.kill(-process.pid, 'SIGKILL'));
  setTimeout(() => process.exit(1), CHECK_LIMIT_MS);
  const [{ findOffer, updateSourceOf }, { isNewer, labelOf }] = await Promise.all([
    import('./sources.ts'),
    import('./offer.ts'),
  ]);
  const setting = caller().env.CODEX_DEVPOD_UPDATE_SOURCE;
  const installed = thisInstallation();
  const offer = await findOffer(updateSourceOf(setting, installed), { timeoutMs: CHECK_LIMIT_MS });
  record(subjectOf(setting), isNewer(offer, installed) ? labelOf(offer) : undefined);
  return 0;
}

function record(subject: string, newer: string | undefined): void {
  writeAtomically(recordFile(), JSON.stringify({ at: Date.now(), subject, newer } satisfies LastCheck));
}
