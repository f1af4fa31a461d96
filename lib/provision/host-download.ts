import { renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { withLock } from '../store/lock.ts';
import { note } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { isExecutable } from '../system/processes.ts';
import { withFetchedPackage } from './fetch-package.ts';
import { EXECUTABLE } from './package-layout.ts';
import { latestVersion, LOOK_UP_MS } from './releases.ts';
import { HOST_TARGET } from './targets.ts';

/** Puts the latest whole Codex package in `folder`, for a host that has none. */
export async function downloadHostCodex(folder: string): Promise<void> {
  const target = HOST_TARGET;
  if (!target) {
    const message = `Codex is not on PATH, and we have none for ${process.platform}-${process.arch}.`;
    throw new Failure('no-host-codex', message, { fix: 'Install Codex, or name it with --codex.' });
  }
  const fetchOnce = async (): Promise<void> => {
    if (isExecutable(path.join(folder, EXECUTABLE))) return;
    note(`Codex is not on PATH, so a copy will be kept in ${folder}.`);
    await withFetchedPackage({ version: await latestVersion(LOOK_UP_MS), target }, (fetched) => {
      rmSync(folder, { recursive: true, force: true });
      renameSync(fetched, folder);
    });
  };
  await withLock(folder, fetchOnce, { activity: 'downloading Codex' });
}
