import { existsSync, rmdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { listFolder, statsOf } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import type { Checkout } from './checkout.ts';
import { peekText, submoduleFolders } from './paths.ts';

// Version 0.1.0 made these files in a user's git directory, to have something to mount read-only.

const WORKTREE_ENTRY = 'worktrees/codex-devpod-placeholder';

export function hasPlaceholders({ common }: Checkout): boolean {
  return existsSync(path.join(common, WORKTREE_ENTRY)) || hasNeutralCommondir(common);
}

/** Call this only once no container mounts the placeholders, since such a container could not start again. */
export function removePlaceholders({ common }: Checkout): void {
  const worktrees = path.join(common, 'worktrees');
  const gitFolders = [common, ...listFolder(worktrees)].flatMap((folder) => [folder, ...submoduleFolders(folder)]);
  for (const file of gitFolders.map((folder) => path.join(folder, 'config.worktree')))
    if (statsOf(file)?.size === 0) rmSync(file);
  if (hasNeutralCommondir(common)) rmSync(path.join(common, 'commondir'));
  rmSync(path.join(common, WORKTREE_ENTRY), { recursive: true, force: true });
  ifPossible(() => rmdirSync(worktrees));
}

function hasNeutralCommondir(common: string): boolean {
  return peekText(common, 'commondir') === './\n';
}
