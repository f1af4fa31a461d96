import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseConfigListing } from '../../git/exchange/snapshot.ts';
import { git, tryGit } from '../../git/run.ts';
import { peek } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { commitOf, linesOf, REFLOG_BYTES } from '../commits.ts';
import { branchNames } from '../losses.ts';
import type { RepositoryFolders, Worktree } from '../repository.ts';
import type { HeldBranch } from './record.ts';

/** What is needed to recreate a worktree's branches. Kept branches are included, as the user may delete one later. */
export async function describeBranches(
  repository: RepositoryFolders,
  worktree: Worktree,
  keepsBranch: boolean,
): Promise<HeldBranch[]> {
  const { origin, admin } = worktree;
  // With reftable, the file HEAD does not name the branch.
  const head = await tryGit(admin, ['--git-dir=.', 'symbolic-ref', '--quiet', 'HEAD']);
  const branch = /^refs\/heads\/(.+)/.exec(head.stdout)?.[1];
  const held: HeldBranch[] = [];
  for (const name of branchNames({ ...worktree, branch })) {
    const tip = await commitOf(repository, `refs/heads/${name}`);
    if (!tip) continue;
    held.push({
      name,
      tip,
      isCheckedOut: name === branch,
      goes: !keepsBranch && origin?.madeBranch === true && name === origin.name,
      settings: await settingsOf(repository, name),
      reflog: peek(reflogOf(repository, name), REFLOG_BYTES)?.toString('latin1') ?? '',
    });
  }
  return held;
}

/** Gives whether the branch is gone. It stays if it has moved since the close, or is checked out elsewhere. */
export async function deleteBranch(repository: RepositoryFolders, { name, tip }: HeldBranch): Promise<boolean> {
  const ref = `refs/heads/${name}`;
  const now = await commitOf(repository, ref);
  if (now && (now !== tip || (await checkedOutBranches(repository)).includes(name))) return false;
  if (now) await git(repository.main, ['update-ref', '--no-deref', '-d', ref, tip]);
  if ((await settingsOf(repository, name)).length > 0)
    await git(repository.main, ['config', '--local', '--remove-section', `branch.${name}`]);
  return true;
}

/** Recreates the branch under `name`, with its settings and reflog, unless it exists already. */
export async function recreateBranch(repository: RepositoryFolders, held: HeldBranch, name: string): Promise<void> {
  const { main } = repository;
  const ref = `refs/heads/${name}`;
  if ((await commitOf(repository, ref)) === held.tip) return;
  // The ref is made last, so that a branch that exists is complete.
  const present = (await settingsOf(repository, name)).map((setting) => setting.join('\n'));
  for (const [key, value] of held.settings.filter((setting) => !present.includes(setting.join('\n'))))
    await git(main, ['config', '--local', '--add', `branch.${name}.${key}`, value]);
  const reflog = reflogOf(repository, name);
  // The reflog is written as a file, since git cannot add entries with their dates. An existing reflog stays.
  if (held.reflog) {
    mkdirSync(path.dirname(reflog), { recursive: true });
    ifPossible(() => writeFileSync(reflog, held.reflog, { encoding: 'latin1', flag: 'wx' }));
  }
  await git(main, ['update-ref', '--no-deref', '-m', 'codex-devpod: worktree restore', ref, held.tip, '']);
}

export async function checkedOutBranches({ main }: RepositoryFolders): Promise<string[]> {
  const lines = linesOf(await git(main, ['worktree', 'list', '--porcelain']));
  return lines.flatMap((line) => /^branch refs\/heads\/(.+)/s.exec(line)?.[1] ?? []);
}

async function settingsOf({ main }: RepositoryFolders, branch: string): Promise<HeldBranch['settings']> {
  const { stdout } = await tryGit(main, ['config', '--local', '--null', '--get-regexp', '^branch\\.']);
  return [...parseConfigListing(stdout)].flatMap(([fullKey, values]) => {
    const [, name, key = ''] = /^branch\.(.+)\.([\w-]+)$/s.exec(fullKey) ?? [];
    return name === branch ? values.map((value): [string, string] => [key, value]) : [];
  });
}

function reflogOf({ common }: RepositoryFolders, branch: string): string {
  return path.join(common, 'logs/refs/heads', branch);
}
