import path from 'node:path';
import { makeCopy, restoreWork } from '../../git/copy/send.ts';
import type { CopySite } from '../../git/copy/source.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { withProgress } from '../../system/dialog.ts';
import { hexDigest } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import type { Abilities } from '../../workspace/abilities.ts';
import type { CopyRequest } from '../../workspace/copy.ts';
import { taskKey } from '../../workspace/keys.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import type { OpenOptions, WorkspaceRequest } from '../../workspace/workspace.ts';
import type { RuntimeWorkspace } from '../runtime.ts';

/** What holds one task's copy: a container with its services, a DevPod workspace, or a folder of an account. */
export interface Machine {
  abilities: Abilities;
  /** Makes the machine and its copy if they are missing. */
  open(options: OpenOptions): Promise<RuntimeWorkspace>;
  /** A machine that cannot keep its files while it is stopped goes on running if it has unsaved work. */
  stop(options: { hasUnsavedWork: boolean }): Promise<void>;
  /** `withStore` also removes the objects that the repository's tasks share there. */
  remove(options: { withStore: boolean }): Promise<void>;
}

/** A task, as its machine needs to know it. */
export interface CopyJob extends CopyRequest {
  key: string;
  /** The project's folder on the host. */
  folder: string;
  request: WorkspaceRequest;
}

/** The record of a completed copy. A machine without one has had no agent in it, and can be thrown away. */
export interface ReadyCopy {
  machineId: string;
  top: string;
  directory: string;
}

const FORMAT = {
  version: 1,
  isWhole: ({ machineId, top, directory }: Partial<Record<keyof ReadyCopy, unknown>>): boolean =>
    [machineId, top, directory].every((text) => typeof text === 'string'),
};

export function jobOf(request: WorkspaceRequest, copy: CopyRequest): CopyJob {
  return { ...copy, key: taskKey(copy.source.id), folder: request.workspace ?? copy.source.checkout.top, request };
}

export function readyCopy({ key }: CopyJob): ReadyCopy | undefined {
  const record = readRecord<ReadyCopy>(readyFile(key), FORMAT);
  return record === 'damaged' ? undefined : record;
}

/** The user's own commit goes in first, since the set-up runs its code with the whole network. */
export function fillCopy(job: CopyJob, site: CopySite): Promise<void> {
  return withProgress('Sending the repository', () => makeCopy(job.source, site));
}

/** Adds the agent's saved work, and marks the copy as ready. The set-up must have run, and the network be closed. */
export async function completeCopy(job: CopyJob, site: CopySite, ready: ReadyCopy): Promise<void> {
  await restoreWork(job.source, site);
  writeRecord(readyFile(job.key), FORMAT, ready, { isDurable: true });
}

/** The project's folder in a copy whose top is `top`. */
export function projectIn({ folder, source }: CopyJob, top: string): string {
  return path.posix.join(top, path.relative(source.checkout.top, folder));
}

/** Where a machine that mounts nothing has the copy. `expected` is the configuration's folder for the project. */
export function topFor({ folder, source }: CopyJob, expected: string): string {
  const { top } = source.checkout;
  return expected === '/' || folder !== top ? path.posix.join('/workspaces', path.basename(top)) : expected;
}

/** Names what the tasks of one repository share in a place. */
export function storeName({ source }: CopyJob): string {
  return `codex-devpod-git-${hexDigest(source.checkout.common, 12)}`;
}

/** Everything that is made for a task has a name that begins with this. */
export function machineName({ source }: Pick<CopyJob, 'source'>): string {
  return `codex-devpod-task-${source.id}`;
}

export function notRunning({ name }: CopyJob): Failure {
  return new Failure('not-running', `The workspace of the task ${name} is not running.`, {
    fix: `Go on with \`codex-devpod task reply ${name}\`.`,
  });
}

function readyFile(key: string): string {
  return path.join(workspaceStateFolder(key), 'copy.json');
}
