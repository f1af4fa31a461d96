import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gitDirOf, gitPointer, submoduleFolders } from '../git/paths.ts';
import { git } from '../git/run.ts';
import { listFolder, peek, statsOf } from '../system/files.ts';
import { isWithin, temporaryFolder } from '../system/paths.ts';
import { headOf, linesOf, LOG, REFLOG_BYTES } from './commits.ts';
import type { Repository, Worktree } from './repository.ts';

/** Copied and not linked: git accepts no link for HEAD, and the config files may have `core.worktree`. */
const COPIED = ['HEAD', 'config', 'config.worktree'];
const DAY_SECONDS = 86_400;
/** In the output of `git log --raw`, the commit that a submodule was set to. */
const GITLINK = /^:+(?:\d+ )+160000 (?:[\da-f]+ )+([\da-f]+) [A-Z]/gm;

/** The git folder of a submodule that is checked out. */
export function cloneOf(checkout: string, admin: string): string | undefined {
  const name = cloneName(checkout, admin);
  const clone = name ? path.join(admin, name) : gitDirOf(checkout);
  return existsSync(path.join(clone, 'HEAD')) ? clone : undefined;
}

/** A submodule's git folder, relative to `admin`. Only the pointer's end is used: its start may be a container's. */
export function cloneName(checkout: string, admin: string): string | undefined {
  const [, rest] = gitPointer(checkout)?.split(`/worktrees/${path.basename(admin)}/modules/`) ?? [];
  return rest && isWithin('/modules', `/modules/${rest}`) ? path.join('modules', rest) : undefined;
}

/**
 * Gives `work` a temporary folder in which git finds the clone, through links and without its `core.worktree`.
 * Git would refuse the clone itself if a container wrote that key or owns the folder. Naming it with `--git-dir` would
 * hide its configuration from `tryGit`, which must see it to disarm it.
 */
export async function readingClone<Result>(clone: string, work: (view: string) => Promise<Result>): Promise<Result> {
  const view = mkdtempSync(path.join(temporaryFolder(), 'codex-devpod-clone-'));
  try {
    mkdirSync(path.join(view, '.git'));
    for (const entry of listFolder(clone)) {
      const name = path.basename(entry);
      const target = path.join(view, '.git', name);
      if (COPIED.includes(name)) {
        const text = peek(entry)?.toString('latin1') ?? '';
        writeFileSync(target, text.replaceAll(/^[ \t]*worktree[ \t]*=.*/gim, ''), 'latin1');
      } else symlinkSync(entry, target);
    }
    return await work(view);
  } finally {
    rmSync(view, { recursive: true, force: true });
  }
}

/** The unpushed commits in a worktree's submodules. Each worktree has its own clones, which close with it. */
export async function submoduleCommits(
  { main }: Repository,
  worktree: Worktree,
  checkouts: string[],
): Promise<string[]> {
  const { admin } = worktree;
  const embedded = checkouts.map((folder) => `${folder}/.git`).filter((dotGit) => existsSync(`${dotGit}/HEAD`));
  const clones = [...submoduleFolders(admin), ...embedded];
  if (clones.length === 0) return [];
  const inClone = (clone: string, args: string[]): Promise<string> => readingClone(clone, (view) => git(view, args));

  // A commit that no ref of the clone keeps is still needed if a commit of its superproject names it.
  const madeAt = Math.floor((statsOf(path.join(admin, 'commondir'))?.mtimeMs ?? 0) / 1000);
  const since = `--max-age=${Math.max(0, madeAt - DAY_SECONDS)}`;
  const changes = ['log', '--format=', '--raw', '-c', '--no-abbrev', '--no-renames', '--ignore-submodules=none', since];
  const logs = [await git(main, [...changes, '--ignore-missing', '--branches', '--tags', headOf(worktree), '--'])];
  for (const clone of clones) logs.push(await inClone(clone, [...changes, '--all']));
  const named = new Set(logs.flatMap((log) => [...log.matchAll(GITLINK)].map(([, commit = '']) => commit)));

  const found: string[] = [];
  for (const clone of clones) {
    const unpushed = ['--ignore-missing', '--all', ...named, '--not', '--remotes'];
    const candidates = new Set(linesOf(await inClone(clone, ['rev-list', ...unpushed])));
    if (candidates.size === 0) continue;
    const upstream = clonedTags(clone).filter((commit) => candidates.has(commit));
    const name = embedded.includes(clone) ? clone : path.relative(path.join(admin, 'modules'), clone);
    found.push(...linesOf(await inClone(clone, [...LOG, ...unpushed, ...upstream])).map((line) => `${name}: ${line}`));
  }
  return found;
}

/** The commits of the tags that came with the clone. Git packs such tags; the reflog shows commits made here. */
function clonedTags(clone: string): string[] {
  const read = (name: string): string => peek(path.join(clone, name), REFLOG_BYTES)?.toString() ?? '';
  const madeHere = new Set(read('logs/HEAD').match(/(?<=^\w+ )\w+(?= [^\t\n]*\t(?!checkout|clone|reset))/gm));
  const tags = [...read('packed-refs').matchAll(/^(\w+) refs\/tags\/.*(?:\n\^(\w+))?/gm)];
  return tags.map(([, tag = '', commit = tag]) => commit).filter((commit) => !madeHere.has(commit));
}
