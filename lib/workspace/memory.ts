import path from 'node:path';
import { inMainCheckout } from '../git/linked-worktree.ts';
import type { ContainerSettings } from '../settings/table.ts';
import { readStored, type StoredFormat, writeStored } from '../store/stored.ts';
import { hexDigest } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import { fieldsOf, isFields } from '../system/fields.ts';
import { listFolder } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import { type Approval, approvalId, distinctApprovals, type StoredApproval } from './approvals.ts';
import { approvalsInSentence } from './approvals-v1.ts';
import { withFolderReplaced } from './keys.ts';
import type { WorkspaceRequest } from './workspace.ts';

const isText = (value: unknown): value is string => typeof value === 'string';
const isTexts = (list: unknown): list is string[] => Array.isArray(list) && list.every(isText);

const FORMAT: StoredFormat<WorkspaceMemory> = {
  version: 2,
  migrate: (older) =>
    isTexts(older.approved) ? { ...older, approved: older.approved.flatMap(approvalsInSentence) } : older,
  isWhole({ name = '', managedFolder = '', request = {}, container = {}, approved = [], ...lists }) {
    const { refused = [], publishedPorts = [], gatedConfigs = [], ports = { allowed: [], refused: [] } } = lists;
    const { openPlaces = [] } = lists;
    const { workspace = '', runtime = '', config = '', user = '', workdir = '' } = fieldsOf(request);
    return (
      [name, managedFolder, workspace, runtime, config, user, workdir].every(isText) &&
      [refused, publishedPorts, gatedConfigs, openPlaces, fieldsOf(ports).allowed, fieldsOf(ports).refused].every(
        isTexts,
      ) &&
      Array.isArray(approved) &&
      [request, container, ...(approved as unknown[])].every(isFields)
    );
  },
  fix: 'Delete it. It holds only your answers for one workspace, which you will be asked for again.',
};
const FILE_NAME = 'workspace.json';

/** What we remember about one workspace. It lives on the host, out of the workspace's reach. */
export interface WorkspaceMemory {
  name?: string;
  request?: WorkspaceRequest;
  /** What the user has allowed the workspace. */
  approved?: StoredApproval[];
  /** The names of the host variables that the user keeps from the workspace. */
  refused?: string[];
  /** The user's answers about `forwardPorts`. Set from the first session on. */
  ports?: { allowed: string[]; refused: string[] };
  /** The ports that the project had the engine publish before its first session. */
  publishedPorts?: string[];
  /** The settings of the managed container. Set once the user has agreed to one. */
  container?: ContainerSettings;
  /** The folder that a managed container was made for. */
  managedFolder?: string;
  /** The user's answer for when Codex's sandbox cannot work in the workspace. */
  sandboxFallback?: 'danger-full-access' | 'read-only';
  /** The user has agreed that the gate may then take the sandbox's place, so there is no question. */
  acceptsGate?: boolean;
  /** For a folder: its configurations that have run behind the network gate. Set while the gate is on. */
  gatedConfigs?: string[];
  /** For a folder: the user has agreed that its tasks go without the gate in these places, for these reasons. */
  openPlaces?: string[];
}

/** Our private folder for the workspace with this key. */
export function workspaceStateFolder(key: string): string {
  return statePath('workspaces', hexDigest(key, 16));
}

export function recall(key: string): WorkspaceMemory {
  return readStored(memoryFile(key), FORMAT) ?? {};
}

/** For listings, where one workspace's damaged record must not hide the others. Such a record counts as empty. */
export function recallIfWhole(key: string): WorkspaceMemory {
  return recallIn(workspaceStateFolder(key));
}

/** `recallIfWhole` for the workspace that has this state folder. */
export function recallIn(stateFolder: string): WorkspaceMemory {
  const memory = tryToRead(path.join(stateFolder, FILE_NAME));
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
    return readStored(file, FORMAT) ?? {};
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

/** The key under which the user's answers are kept: a worktree shares those of its main checkout. */
export function answersKey(key: string): string {
  return withFolderReplaced(key, (folder) => inMainCheckout(folder) ?? folder);
}

/** The key for answers that hold for every configuration of a folder, since the agent can add a configuration. */
export function folderKey(folder: string): string {
  return answersKey(`folder:${JSON.stringify(folder)}`);
}

export function remember(key: string, changes: WorkspaceMemory): void {
  const known = recall(key);
  const memory = { ...known, ...changes };
  if (JSON.stringify(memory) === JSON.stringify(known)) return;
  // Version 0.1.0 may still run, and refuses version 2. The two versions differ only in their approvals.
  writeStored(memoryFile(key), { ...FORMAT, version: memory.approved ? FORMAT.version : 1 }, memory);
}

/** Gives a test of whether the user has allowed something. `answers` is an `answersKey`. */
export function recallApprovals(answers: string): (approval: Approval) => boolean {
  const given = new Set(recall(answers).approved?.map(approvalId));
  return (approval) => given.has(approvalId(approval));
}

export function rememberApprovals(answers: string, added: Approval[]): void {
  remember(answers, { approved: distinctApprovals([...(recall(answers).approved ?? []), ...added]) });
}

function memoryFile(key: string): string {
  return path.join(workspaceStateFolder(key), FILE_NAME);
}
