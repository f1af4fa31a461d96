import { existsSync, rmdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { listEverywhere } from '../engines/engines.ts';
import { LABELS } from '../engines/labels.ts';
import type { Checkout } from '../git/checkout.ts';
import { peekText, submoduleFolders } from '../git/paths.ts';
import { listFolder, statsOf } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { hasLegacyMounts } from '../workspace/git-mounts.ts';

const WORKTREE_ENTRY = 'worktrees/codex-devpod-placeholder';

/** Removes the files that version 0.1.0 made in a user's git directory, to have something to mount read-only. */
export async function tidyPlaceholders(checkout: Checkout): Promise<void> {
  const { common } = checkout;
  if (!existsSync(path.join(common, WORKTREE_ENTRY)) && !hasNeutralCommondir(common)) return;
  const found = await listEverywhere([LABELS.folder, 'devcontainer.local_folder']);
  // A container that mounts the placeholders could not start again without them.
  if (found.some(({ container }) => hasLegacyMounts(checkout, container.binds))) return;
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
