import path from 'node:path';
import { finished } from 'node:stream/promises';
import compare from 'semver/functions/compare.js';
import { version } from '../../package.json';
import { makeDraftFolder, removePath } from '../provision/cache.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { withoutLogins } from '../system/redact.ts';
import { startTethered } from '../system/tether.ts';
import { DATA_HOME, FOLDER, otherManager, thisInstallation } from './installation.ts';
import { type FetchedUpdate, isNewer, labelOf } from './offer.ts';
import { findOffer, updateSourceOf } from './sources.ts';

const LOOK_UP_MS = 120_000;
const INSTALL_LIMIT_MINUTES = 30;

interface UpdateRequest {
  /** The `update-source` setting. */
  setting: string | undefined;
  /** Default: the latest release. */
  wanted: string | undefined;
  isCheck: boolean;
}

/** Updates this copy of codex-devpod, or only checks for an update. Gives what to tell the user. */
export async function updateOurselves({ setting, wanted, isCheck }: UpdateRequest, cleanup: Cleanup): Promise<string> {
  const installed = thisInstallation();
  const manager = installed.origin === undefined ? otherManager() : undefined;
  if (manager && !(isCheck && setting)) {
    throw new Failure('managed-elsewhere', `This copy is managed by ${manager.name}, so it does not update itself.`, {
      fix: manager.advice,
    });
  }
  const source = updateSourceOf(setting, installed);
  const offer = await findOffer(source, { wanted, timeoutMs: LOOK_UP_MS });
  const available = `${withoutLogins(source)} has ${labelOf(offer)}`;
  if (!wanted && !isNewer(offer, installed)) return `codex-devpod ${installed.version} is up to date: ${available}.`;
  if (isCheck) {
    const advice = manager?.advice ?? `Run: codex-devpod update${wanted ? ` ${wanted}` : ''}`;
    return `${available}; you have ${labelOf(installed)}.\n${advice}`;
  }
  const draft = makeDraftFolder();
  cleanup.add(() => removePath(draft));
  const fetched = await offer.fetch(draft);
  if (wanted === undefined && compare(fetched.version, installed.version) < 0) {
    throw new Failure('downgrade', `The source holds ${fetched.version}, which is older than ${installed.version}.`, {
      fix: `To go back to it, run: codex-devpod update ${fetched.version}`,
    });
  }
  await install(fetched, source, draft, cleanup);
  return `Updated codex-devpod from ${labelOf(installed)} to ${labelOf(offer)}.`;
}

/** Hands a package to our own install.sh, which swaps it in only if it can start, and records `source` as its origin. */
async function install(fetched: FetchedUpdate, source: string, draft: string, cleanup: Cleanup): Promise<void> {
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
    new Failure('update-failed', `The update ${problem}.`, { fix: `You still have ${version}.` });
  const late = (): Failure => failure(`did not finish within ${INSTALL_LIMIT_MINUTES} min`);
  const ended = Promise.all([installer.exited, finished(installer.stderr)]);
  const [status] = await withDeadline(ended, INSTALL_LIMIT_MINUTES * 60_000, late);
  if (status !== 0) throw failure('failed');
}
