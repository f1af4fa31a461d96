import { existsSync } from 'node:fs';
import path from 'node:path';
import { statsOf } from '../../system/files.ts';
import { ancestors, hostPath, isWithin, realPath } from '../../system/paths.ts';
import { fromRaw, toRaw } from '../../system/raw-path.ts';
import { gitPointer } from '../paths.ts';
import type { SideState } from './objects.ts';
import type { Location, Pair, Side } from './side.ts';
import { hashFunctionOf, parseConfigListing } from './snapshot.ts';

/** A repository that lies in another's git directory: a submodule's, or a bare one that serves as a remote. */
export interface InnerRepo {
  /** Relative to the outer git directory. */
  gitDir: string;
  /** Relative to the outer work tree. A bare repository has none. */
  workTree?: string;
}

const MODULES = 'modules/';

export function locationOf({ gitDir, workTree }: InnerRepo, outer: Location): Location {
  const own = path.join(outer.gitDir, gitDir);
  return {
    gitDir: own,
    common: own,
    workTree: workTree && outer.workTree && path.join(outer.workTree, workTree),
    seed: outer.seed && path.join(outer.seed, gitDir),
  };
}

/** The submodules that are checked out, and the remotes that the workspace's own git directory would hide. */
export async function listInner({ side, config }: SideState): Promise<InnerRepo[]> {
  const { gitDir, common, workTree } = side.location;
  if (workTree === undefined) return [];
  const remotes = [...config]
    .flatMap(([key, urls]) => (/^remote\..+\.url$/.test(key) && gitDir === common ? urls.map(fromRaw) : []))
    .map((url) => path.relative(gitDir, hostPath(workTree, url)))
    .filter((inner) => isPlainPath(inner) && existsSync(path.join(gitDir, inner, 'objects')));
  return [...remotes.map((inner) => ({ gitDir: inner })), ...(await listSubmodules(side, workTree))];
}

/** The workspace can write `.gitmodules`, so no name in it may lead out of `modules` or into another repository. */
async function listSubmodules(host: Side, top: string): Promise<InnerRepo[]> {
  const file = path.join(top, '.gitmodules');
  if (!isFile(file)) return [];
  // Git cannot parse the file while it has conflict markers.
  const listing = await host.git(['config', '--file', toRaw(file), '--null', '--list']).catch(() => '');
  const modules = path.join(host.location.gitDir, MODULES);
  const found = [...parseConfigListing(listing)].flatMap(([key, values]) => {
    const [name, workTree] = [/^submodule\.(.+)\.path$/.exec(key)?.[1] ?? '', values.at(-1) ?? ''].map(fromRaw);
    if (!name || !workTree || !isPlainPath(name) || !isPlainPath(workTree)) return [];
    const dotGit = path.join(top, workTree, '.git');
    const isCheckedOut =
      isFile(dotGit) && realPath(dotGit) === dotGit && gitPointer(path.dirname(dotGit))?.endsWith(name);
    const above = ancestors(path.dirname(path.join(modules, name))).filter((folder) => isWithin(modules, folder));
    return isCheckedOut && !above.some((folder) => isFile(`${folder}/HEAD`))
      ? { gitDir: MODULES + name, workTree }
      : [];
  });
  const gitDirs = new Set(found.map(({ gitDir }) => gitDir));
  return found.filter(({ gitDir }) => !ancestors(path.dirname(gitDir)).some((above) => gitDirs.has(above)));
}

/** Gives the host a repository for a submodule that the workspace checked out. False if there is none to exchange. */
export async function provideInner(inner: InnerRepo, { host, workspace }: Pair, outer: Side): Promise<boolean> {
  const { gitDir, workTree } = host.location;
  if (inner.workTree === undefined || workTree === undefined) return true;
  if (!existsSync(gitDir)) {
    const seen = await workspace.snapshot();
    const pathspec = `:(literal)${toRaw(inner.workTree)}`;
    const entry = await outer.git(['ls-files', '--stage', '--', pathspec]);
    if (typeof seen === 'string' || !entry.startsWith('160000')) return false;
    // Git itself checks the address in `.gitmodules`, as it does after a clone.
    const name = toRaw(inner.gitDir.slice(MODULES.length));
    const registering = [
      ['git', 'submodule', '--quiet', 'init', '--', pathspec],
      ['git', 'config', `submodule.${name}.url`],
    ];
    const url = (await outer.run(registering).catch(() => '')).trim();
    await host.run([
      ['create', hashFunctionOf(seen)],
      ['set_config', 'core.worktree', toRaw(path.relative(gitDir, workTree))],
      ...(url ? [['git', 'remote', 'add', '--', 'origin', url]] : []),
    ]);
  }
  await fixPointer(host.location, workspace);
  return true;
}

/** Rewrites a submodule's `.git`. Git writes a relative path, but in a linked worktree that suits only one side. */
async function fixPointer({ gitDir, workTree = '' }: Location, workspace: Side): Promise<void> {
  const there = workspace.location;
  const suitsBoth = (pointer = ''): boolean =>
    hostPath(workTree, pointer) === gitDir && hostPath(there.workTree ?? '', pointer) === there.gitDir;
  const wanted = [gitPointer(workTree), path.relative(workTree, gitDir), gitDir].find(suitsBoth);
  if (wanted === undefined || wanted === gitPointer(workTree)) return;
  await workspace.run([['write_file', toRaw(`${there.workTree}/.git`)]], { input: toRaw(`gitdir: ${wanted}\n`) });
}

function isPlainPath(name: string): boolean {
  return name.split('/').every((part) => !/^(\.{0,2}|\.git)$|[\p{Cc}\\]/iu.test(part));
}

function isFile(file: string): boolean {
  return statsOf(file)?.isFile() ?? false;
}
