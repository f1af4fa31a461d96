import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import installScript from '../../remote-scripts/install-codex.sh';
import { type Link, startScript } from '../link/link.ts';
import { reportsIn } from '../link/reports.ts';
import { warn, withProgress } from '../system/dialog.ts';
import { Failure, messageOf } from '../system/errors.ts';
import { finish, type Outcome } from '../system/processes.ts';
import type { Progress } from '../system/user.ts';
import { sizeText } from '../system/wording.ts';
import type { Bundle } from './bundle.ts';
import { step } from './remote-steps.ts';

const STALL_LIMIT_MS = 120_000;
const UPLOAD_LIMIT_MS = 2 * 3600_000;

/** Sends a bundle, which the workspace verifies, probes and installs in `place`. Gives the executable's path. */
export async function uploadBundle(link: Link, bundle: Bundle, version: string, place: string): Promise<string> {
  const variables = { place, codex_version: version, checksum: bundle.checksum };
  const outcome = await withProgress(`Installing Codex ${version} in the workspace`, (progress) =>
    send(link, variables, bundle, progress),
  );
  const reports = reportsIn(outcome);
  const codex = reports('installed')[0]?.[0];
  if (!codex) throw explain(reports('failed')[0] ?? [], version, place);
  if (reports('no-rg').length > 0) {
    warn("Codex's own rg is unusable in this workspace. For searches to work, install ripgrep there.");
  }
  return codex;
}

export function probeFailure(version: string, reason: string, record: string): Failure {
  return new Failure('codex-rejected', `Codex ${version} does not run in this workspace: ${reason}`, {
    fix: `Choose another with --version or --remote-codex. To send this one again, use --sync always or delete ${record} there.`,
  });
}

async function send(
  link: Link,
  variables: Record<string, string>,
  bundle: Bundle,
  progress: Progress,
): Promise<Outcome> {
  const running = await startScript(link, step(installScript, variables));
  const over = new AbortController();
  const stall = setTimeout(() => over.abort(), STALL_LIMIT_MS);
  const stalled = new Promise<never>((_resolve, reject) => {
    over.signal.addEventListener('abort', () => reject(interruption(`it stalled for ${STALL_LIMIT_MS / 1000} s`)));
  });
  let sentBytes = 0;
  // A failed write is not reported here: the script says why it stopped reading.
  const sink = new Writable({
    write(chunk: Buffer, _encoding, done): void {
      running.stdin.write(chunk, (error) => {
        if (error || over.signal.aborted) return;
        stall.refresh();
        progress.update(`${sizeText((sentBytes += chunk.length))} sent`);
        done();
      });
    },
  });
  const sending = pipeline(bundle.read(), sink, { signal: over.signal }).then(() => running.stdin.end());
  const finished = finish(running, 'Installing Codex', UPLOAD_LIMIT_MS);
  try {
    return await Promise.race([finished, sending.then(() => finished), stalled]);
  } catch (error) {
    throw error instanceof Failure ? error : interruption(messageOf(error));
  } finally {
    clearTimeout(stall);
    over.abort();
    running.stop();
  }
}

function interruption(reason: string): Failure {
  return new Failure('upload-interrupted', `Sending Codex to the workspace was interrupted: ${reason}.`, {
    fix: 'Nothing was installed. Check that the workspace is still running, then try again.',
  });
}

function explain([kind, detail = '', record = '']: string[], version: string, place: string): Failure {
  if (kind === undefined) return interruption('the connection closed');
  if (kind === 'probe') return probeFailure(version, detail, record);
  if (/no space left|quota exceeded|wrote only|short write/i.test(detail)) {
    return new Failure('disk-full', `The disk that holds ${place} in the workspace filled up.`, {
      fix: 'Nothing was installed. Free some space there, or name another folder with --remote-dir.',
    });
  }
  if (kind === 'damaged') {
    const what = /unexpected end/i.test(detail) ? 'cut short' : 'with the wrong checksum';
    return new Failure('damaged-upload', `Codex ${version} reached the workspace ${what}.`, {
      fix: 'Nothing was installed. Try again; if it happens again, the connection is changing or dropping data.',
    });
  }
  return new Failure('install-failed', `Cannot install Codex in ${place}: ${detail}`, {
    fix: 'Nothing was installed. Name another folder with --remote-dir.',
  });
}
