import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { readStored, type StoredFormat, writeStored } from '../../store/stored.ts';
import { Failure } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { statePath } from '../../system/paths.ts';
import type { RepositoryFolders, WorktreeOrigin } from '../repository.ts';

export const KEPT_DAYS = 14;
const STAGES = ['closing', 'closed', 'restoring', 'freeing'] as const;

/** A closed worktree. Its record is written before each stage, so that any later process can finish that stage. */
export interface Closed extends RepositoryFolders {
  id: string;
  stage: (typeof STAGES)[number];
  closedAt: number;
  name: string;
  folder: string;
  /** False if the folder was gone already. */
  hasFiles: boolean;
  /** Absent if the user removed the worktree with git, so that only its containers' leftovers are held. */
  admin?: string;
  origin?: WorktreeOrigin;
  generation: string;
  branches: HeldBranch[];
  /** The engines from which the worktree's containers have been removed. */
  clearedEngines: string[];
  awaitsEngine: boolean;
  awaitsOwnGit: boolean;
  /** The worktree's Compose projects. */
  projects: string[];
  volumes: HeldVolume[];
  /** An image that the worktree ran, which can remove the files that a container's root owns. */
  image?: { engine: string; id: string };
  /** Where a restore that has begun puts the worktree. */
  target?: RestoreTarget;
}

export interface HeldBranch {
  name: string;
  tip: string;
  isCheckedOut: boolean;
  /** Whether closing deletes the branch. */
  goes: boolean;
  /** The branch's section of the configuration, with keys such as `remote`. */
  settings: [key: string, value: string][];
  /** The bytes of the branch's reflog, as Latin-1. */
  reflog: string;
}

export interface HeldVolume {
  engine: string;
  address: string;
  project: string;
  name: string;
}

export interface RestoreTarget {
  name: string;
  folder: string;
  admin: string;
  /** The name that each of the held branches gets, in their order. */
  branches: string[];
}

const FORMAT: StoredFormat<Closed> = {
  version: 1,
  isWhole: ({ id, stage, closedAt, name, main, common, folder, branches, clearedEngines, projects, volumes }) =>
    /^[\da-f]{8}$/.test(String(id)) &&
    STAGES.some((known) => known === stage) &&
    typeof closedAt === 'number' &&
    [name, main, common, folder].every((text) => typeof text === 'string') &&
    [branches, clearedEngines, projects, volumes].every(Array.isArray),
  fix: 'The folders beside it whose names start the same hold a closed worktree. Take what you need, then delete them and it.',
};

export function closedPath(...segments: string[]): string {
  return statePath('closed-v1', ...segments);
}

export function newRecord({ main, common }: RepositoryFolders, name: string, folder: string): Closed {
  return {
    id: randomBytes(4).toString('hex'),
    stage: 'closing',
    closedAt: Date.now(),
    name,
    main,
    common,
    folder,
    hasFiles: false,
    generation: '',
    branches: [],
    clearedEngines: [],
    awaitsEngine: true,
    awaitsOwnGit: true,
    projects: [],
    volumes: [],
  };
}

/** Writes the record with these changes, and applies them to `closed`. */
export function save(closed: Closed, changes: Partial<Closed> = {}): void {
  writeStored(closedPath(`${closed.id}.json`), FORMAT, { ...closed, ...changes });
  Object.assign(closed, changes);
}

/** Removes the record, and any draft of it that a killed process left. */
export function deleteRecord({ id }: Closed): void {
  for (const file of listFolder(closedPath())) if (path.basename(file).startsWith(`${id}.json`)) rmSync(file);
}

/** The closed worktrees of every repository, latest first. A record that cannot be read is skipped. */
export function listClosed(onUnreadable?: (problem: Failure) => void): Closed[] {
  const read = (file: string): Closed | [] => {
    try {
      return readStored(file, FORMAT) ?? [];
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      onUnreadable?.(error);
      return [];
    }
  };
  const files = listFolder(closedPath()).filter((file) => path.extname(file) === '.json');
  return files.flatMap(read).sort((a, b) => b.closedAt - a.closedAt);
}

export function closedIn({ common }: RepositoryFolders, onUnreadable?: (problem: Failure) => void): Closed[] {
  return listClosed(onUnreadable).filter((closed) => closed.common === common);
}

export function unfinishedIn(repository: RepositoryFolders): Closed[] {
  return closedIn(repository).filter(isUnfinished);
}

export function isUnfinished({ stage, awaitsEngine }: Closed): boolean {
  return stage === 'closed' ? awaitsEngine : stage !== 'freeing';
}

export function isRestorable({ admin, stage }: Closed): boolean {
  return admin !== undefined && stage !== 'freeing';
}

export function expiryOf({ closedAt }: Closed): number {
  return closedAt + KEPT_DAYS * 86_400_000;
}
