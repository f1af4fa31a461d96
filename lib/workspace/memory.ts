import path from 'node:path';
import { inMainCheckout } from '../git/linked-worktree.ts';
import type { ContainerSettings } from '../settings/table.ts';
import { readStored, type StoredFormat, writeStored } from '../store/stored.ts';
import { hexDigest } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import { withFolderReplaced } from './keys.ts';
import type { WorkspaceRequest } from './workspace.ts';

const FORMAT: StoredFormat<WorkspaceMemory> = {
  version: 1,
  isWhole: ({ name = '', approved = [], refused = [], publishedPorts = [], ports = { allowed: [], refused: [] } }) => {
    const answered = { ...(ports as WorkspaceMemory['ports']) };
    return (
      typeof name === 'string' &&
      [approved, refused, publishedPorts, answered.allowed, answered.refused].every(Array.isArray)
    );
  },
  fix: 'Delete it. It holds only your answers for one workspace, which you will be asked for again.',
};
const FILE_NAME = 'workspace.json';

/** What we remember about one workspace. It lives on the host, out of the workspace's reach. */
export interface WorkspaceMemory {
  name?: string;
  request?: WorkspaceRequest;
  /** What the user allowed the project's `devcontainer.json` to do. */
  approved?: string[];
  /** The host variables that the user keeps from it. */
  refused?: string[];
  /** The user's answers about `forwardPorts`. They are there from the first session on. */
  ports?: { allowed: string[]; refused: string[] };
  /** The ports that the project had the engine publish before its first session. */
  publishedPorts?: string[];
  /** The settings of its managed container. They are there once the user has agreed to one. */
  container?: ContainerSettings;
  /** The folder that a managed container was made for. */
  managedFolder?: string;
  /** The user's answer for when Codex's sandbox cannot work there. */
  sandboxFallback?: 'danger-full-access' | 'read-only';
}

/** Our private folder for the workspace with this key. */
export function workspaceStateFolder(key: string): string {
  return statePath('workspaces', hexDigest(key, 16));
}

export function recall(key: string): WorkspaceMemory {
  return readMemory(memoryFile(key));
}

/** For listings, where one workspace's damaged record must not hide the others. It then counts as empty. */
export function recallIfWhole(key: string): WorkspaceMemory {
  const memory = tryToRead(memoryFile(key));
  return memory instanceof Failure ? {} : memory;
}

/** Every workspace that we remember, but for those in `damagedRecords`. */
export function recallAll(): WorkspaceMemory[] {
  return readAll().flatMap((memory) => (memory instanceof Failure ? [] : [memory]));
}

/** What is wrong with each record that cannot be used. */
export function damagedRecords(): Failure[] {
  return readAll().filter((memory) => memory instanceof Failure);
}

function readAll(): (WorkspaceMemory | Failure)[] {
  return listFolder(statePath('workspaces')).map((folder) => tryToRead(path.join(folder, FILE_NAME)));
}

function tryToRead(file: string): WorkspaceMemory | Failure {
  try {
    return readMemory(file);
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

/** The key under which the user's answers are kept: a worktree shares those of its main checkout. */
export function answersKey(key: string): string {
  return withFolderReplaced(key, (folder) => inMainCheckout(folder) ?? folder);
}

/** The key for what holds for every configuration of a folder, since the agent can write another one. */
export function folderKey(folder: string): string {
  return answersKey(`folder:${JSON.stringify(folder)}`);
}

function readMemory(file: string): WorkspaceMemory {
  return readStored(file, FORMAT) ?? {};
}

export function remember(key: string, changes: WorkspaceMemory): void {
  const known = recall(key);
  const memory = { ...known, ...changes };
  if (JSON.stringify(memory) === JSON.stringify(known)) return;
  writeStored(memoryFile(key), FORMAT, memory);
}

function memoryFile(key: string): string {
  return path.join(workspaceStateFolder(key), FILE_NAME);
}
