import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { blobId } from '../git/blobs.ts';
import { git, tryGit } from '../git/run.ts';
import { makeDraftFolder, removePath } from '../provision/cache.ts';
import { ancestors } from '../system/paths.ts';
import { parseTree } from './git-template.ts';
import type { LeftOut } from './template.ts';

// Every name here is relative to the project, which may be a folder within its repository.

export function isInRepository(folder: string): boolean {
  return ancestors(folder).some((each) => existsSync(path.join(each, '.git')));
}

/** The files whose bytes equal the last commit's. `git status` is not asked: it can be told to overlook a change. */
export async function committedAmong(names: string[], project: string): Promise<Set<string>> {
  if (names.length === 0 || !isInRepository(project)) return new Set();
  // Before the first commit this fails, and lists nothing.
  const { stdout } = await tryGit(project, ['ls-tree', '-r', '-z', 'HEAD']);
  const wanted = new Set(names);
  const same = parseTree(stdout).filter(
    ({ name, id }) => wanted.has(name) && blobId(readFileSync(path.join(project, name)), id) === id,
  );
  return new Set(same.map(({ name }) => name));
}

/** The copied files that a commit must leave out. */
export async function uncommittable(names: string[], project: string): Promise<LeftOut[]> {
  const known = await listed(project, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  const staged = await listed(project, ['diff', '--cached', '--name-only', '--no-renames', '--relative', '-z']);
  return names.flatMap((name) => {
    if (staged.has(name)) return { name, reason: 'you have staged another version' };
    return known.has(name) ? [] : { name, reason: 'git ignores it' };
  });
}

/** Commits these files alone, and gives the commit's short id. If that fails, the index is as it was. */
export async function commitOnly(names: string[], message: string[], project: string): Promise<string> {
  const draft = makeDraftFolder();
  const naming = (some: string[]): string[] => {
    const file = path.join(draft, 'names');
    writeFileSync(file, some.map((name) => `:(literal)${name}\0`).join(''));
    return [`--pathspec-from-file=${file}`, '--pathspec-file-nul'];
  };
  try {
    const tracked = await listed(project, ['ls-files', '-z']);
    const added = names.filter((name) => !tracked.has(name));
    try {
      if (added.length > 0) await git(project, ['add', '--intent-to-add', ...naming(added)]);
      await git(project, ['commit', '--only', ...message.map((part) => `--message=${part}`), ...naming(names)]);
    } catch (error) {
      if (added.length > 0) await tryGit(project, ['rm', '--cached', '--force', '--ignore-unmatch', ...naming(added)]);
      throw error;
    }
    return (await git(project, ['rev-parse', '--short', 'HEAD'])).trim();
  } finally {
    removePath(draft);
  }
}

async function listed(project: string, args: string[]): Promise<Set<string>> {
  return new Set((await git(project, args)).split('\0'));
}
