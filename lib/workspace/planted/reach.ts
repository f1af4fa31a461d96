import { existsSync } from 'node:fs';
import path from 'node:path';
import { topOf } from '../../git/paths.ts';
import { readStored, type StoredFormat, writeStored } from '../../store/stored.ts';
import { listFolder } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { cachePath, homeFolder, hostPath, isWithin, realPath, statePath } from '../../system/paths.ts';
import { fromRaw, type RawPath, toRaw } from '../../system/raw-path.ts';
import { workspaceStateFolder } from '../memory.ts';
import type { Workspace, WorkspaceTarget } from '../workspace.ts';
import { acceptedAt } from './baseline.ts';
import { readEntry } from './entries.ts';
import { pointerIn } from './pointers.ts';

/** The host's paths that a workspace can get at. */
export interface Reach {
  /** The folders that the workspace can write. */
  roots: RawPath[];
  /** Git directories that the workspace cannot get at, even below a root. */
  hidden: RawPath[];
  /** The folders that the workspace can read. The repository around each is examined, mounted in full or not. */
  places: RawPath[];
  /** The workspace has not been seen open yet. */
  isExpected?: true;
}

const FILE_NAME = 'reach.json';
const FORMAT: StoredFormat<Reach> = {
  version: 1,
  isWhole: ({ roots, hidden, places }) =>
    [roots, hidden, places].every((list) => Array.isArray(list) && list.every((item) => typeof item === 'string')),
  fix: 'Delete it.',
};

/** A faster `isWithin`, for paths that are absolute and normal. */
export function liesIn(folders: RawPath[], file: RawPath): boolean {
  return folders.some((folder) => file === folder || file.startsWith(folder === '/' ? '/' : `${folder}/`));
}

export function canWrite({ roots, hidden }: Reach, file: RawPath): boolean {
  return liesIn(roots, file) && !liesIn(hidden, file);
}

/** The project's folders, as far as they are known before the workspace is opened. */
export function expectedFolders({ mountedFolders, request: { workspace = '' } }: WorkspaceTarget): string[] {
  return mountedFolders ?? (path.isAbsolute(workspace) ? [workspace] : []);
}

/** Until it is open, a workspace is taken to have a git directory of its own, so that the user's is left alone. */
export function expectedReach(target: WorkspaceTarget): Reach {
  const folders = expectedFolders(target);
  // The Dev Containers CLI mounts the whole repository of a project in a subfolder.
  const tops = target.request.config === undefined ? [] : folders.flatMap((folder) => topOf(folder) ?? []);
  const roots = outermost([...folders, ...tops.filter((top) => top !== homeFolder())]);
  return { roots, hidden: folders.flatMap(gitDirectoryOf), places: resolved(folders), isExpected: true };
}

export function reachOf({ binds, hostFolder, ownGit, gitLeaks }: Workspace): Reach {
  const project = hostFolder === undefined ? [] : [hostFolder];
  const sources = (list = binds): string[] => list?.map(({ source }) => source) ?? project;
  const roots = outermost(sources(binds?.filter(({ isReadOnly }) => !isReadOnly)));
  const places = resolved([...sources(), ...project.filter((folder) => liesIn(roots, toRaw(folder)))]);
  return { roots, hidden: ownGit && !gitLeaks ? gitDirectoryOf(ownGit.top) : [], places };
}

/** The reach when the workspace was last opened. A background job in it may have written there since. */
export function storedReach(key: string): Reach | undefined {
  return readReach(workspaceStateFolder(key));
}

export function allStoredReaches(): Reach[] {
  return listFolder(statePath('workspaces')).flatMap((folder) => readReach(folder) ?? []);
}

export function storeReach(key: string, reach: Reach): void {
  writeStored(path.join(workspaceStateFolder(key), FILE_NAME), FORMAT, reach);
}

/** The git directory that a checkout shares with its worktrees. The baseline is asked first: `.git` may be forged. */
export function gitDirectoryOf(folder: string): RawPath[] {
  const top = topOf(realPath(folder));
  if (top === undefined) return [];
  const dotGit = toRaw(path.join(top, '.git'));
  const named = [acceptedAt(dotGit).entry, readEntry(dotGit)]
    .flatMap((entry) => pointerIn(entry) ?? [])
    .map((pointer) => hostPath(top, fromRaw(pointer)))
    .find((candidate) => existsSync(candidate));
  return [toRaw(realPath(named ?? fromRaw(dotGit)).replace(/\/worktrees\/[^/]+$/, ''))];
}

function readReach(stateFolder: string): Reach | undefined {
  return ifPossible(() => readStored(path.join(stateFolder, FILE_NAME), FORMAT));
}

/** Inner mounts are dropped before links are resolved, since the workspace can make an inner mount a link. */
function outermost(sources: string[]): RawPath[] {
  const outer = (all: string[]): string[] =>
    all.filter((source) => !all.some((other) => other !== source && path.isAbsolute(other) && isWithin(other, source)));
  return outer(resolved(outer(sources)));
}

/** Our own mounts are left out: the host's git never takes them for its repository. */
function resolved(sources: string[]): RawPath[] {
  const ours = [statePath(), cachePath()].map((folder) => toRaw(realPath(folder)));
  const all = sources.filter((source) => path.isAbsolute(source)).map((source) => toRaw(realPath(source)));
  return [...new Set(all.filter((source) => !liesIn(ours, source)))].sort();
}
