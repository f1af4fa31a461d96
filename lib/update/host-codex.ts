import { renameSync } from 'node:fs';
import path from 'node:path';
import compare from 'semver/functions/compare.js';
import { releaseIdleSessions } from '../control/connect.ts';
import { withFetchedPackage } from '../provision/fetch-package.ts';
import { findHostCodex } from '../provision/host-codex.ts';
import { EXECUTABLE } from '../provision/package-layout.ts';
import { latestVersion, LOOK_UP_MS } from '../provision/releases.ts';
import { HOST_TARGET } from '../provision/targets.ts';
import { withLock } from '../store/lock.ts';
import { Failure } from '../system/errors.ts';
import { cachePath } from '../system/paths.ts';
import { isExecutable, isInUse } from '../system/processes.ts';

const NAME = 'Our Codex on the host';

/** Updates the Codex that we downloaded for the host, and gives what to tell the user. Undefined if there is none. */
export async function refreshHostCodex(isCheck: boolean): Promise<string | undefined> {
  const folder = cachePath('host-codex');
  const executable = path.join(folder, EXECUTABLE);
  const target = HOST_TARGET;
  if (!target || !isExecutable(executable)) return undefined;
  const refresh = async (): Promise<string> => {
    // A Codex that no longer works is replaced, whatever its version.
    const present = (await findHostCodex(executable).catch(() => undefined))?.version;
    const version = await latestVersion(LOOK_UP_MS);
    if (present && compare(version, present) <= 0) return `${NAME}, ${present}, is up to date.`;
    if (isCheck) return `${NAME} can be updated to ${version}.`;
    await expectUnused(folder);
    await withFetchedPackage({ version, target }, async (fetched) => {
      await findHostCodex(path.join(fetched, EXECUTABLE));
      await expectUnused(folder);
      // The old package moves into the download's folder, and is removed with it.
      renameSync(folder, `${fetched}.old`);
      renameSync(fetched, folder);
    });
    return `${NAME} is now ${version}.`;
  };
  return withLock(folder, refresh, { activity: 'downloading Codex' });
}

/** A running Codex starts its helpers from its folder, and needs them to be of its own version. */
async function expectUnused(folder: string): Promise<void> {
  await releaseIdleSessions();
  if (!(await isInUse(folder))) return;
  throw new Failure('in-use', `${NAME} is running, so it was not updated.`, {
    fix: 'End its sessions, then run `codex-devpod update` again.',
  });
}
