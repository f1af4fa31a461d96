import path from 'node:path';
import { finished } from 'node:stream/promises';
import compare from 'semver/functions/compare.js';
import { makeDraftFolder, removePath } from '../provision/cache.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { startTethered } from '../system/tether.ts';
import { DATA_HOME, FOLDER, type Installation } from './installation.ts';
import type { UpdateOffer } from './offer.ts';

const INSTALL_LIMIT_MINUTES = 30;

interface Update {
  offer: UpdateOffer;
  /** install.sh records this as the new copy's origin. */
  source: string;
  installed: Installation;
  mayDowngrade: boolean;
}

/** Fetches an offer and hands it to our own install.sh, which swaps the new copy in only if that can start. */
export async function installUpdate(
  { offer, source, installed, mayDowngrade }: Update,
  cleanup: Cleanup,
): Promise<void> {
  const draft = makeDraftFolder();
  cleanup.add(() => removePath(draft));
  const fetched = await offer.fetch(draft);
  if (!mayDowngrade && compare(fetched.version, installed.version) < 0) {
    throw new Failure('downgrade', `The source holds ${fetched.version}, which is older than ${installed.version}.`, {
      fix: `To go back to it, run: codex-devpod update ${fetched.version}`,
    });
  }
  const env = {
    ...caller().env,
    // The current project may have put an older Node.js on PATH, and XDG_DATA_HOME may have changed since.
    PATH: [path.dirname(process.execPath), caller().env.PATH].join(path.delimiter),
    XDG_DATA_HOME: DATA_HOME,
    CODEX_DEVPOD_INSTALL_ORIGIN: source,
    CODEX_DEVPOD_INSTALL_VERSION: fetched.version,
  };
  const args = [path.join(FOLDER, 'install.sh'), '--yes', fetched.path];
  const installer = startTethered('/bin/sh', args, { cwd: draft, env, withChildren: true });
  cleanup.add(() => {
    installer.stop();
    return installer.exited;
  });
  installer.stdin.end();
  installer.stdout.resume();
  installer.stderr.pipe(caller().stdio.stderr);
  const failure = (problem: string): Failure =>
    new Failure('update-failed', `The update ${problem}.`, { fix: `You still have ${installed.version}.` });
  const late = (): Failure => failure(`did not finish within ${INSTALL_LIMIT_MINUTES} min`);
  const ended = Promise.all([installer.exited, finished(installer.stderr)]);
  const [status] = await withDeadline(ended, INSTALL_LIMIT_MINUTES * 60_000, late);
  if (status !== 0) throw failure('failed');
}
