import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { allAddresses, releaseIdleSessions } from '../../control/connect.ts';
import type { Container } from '../../engines/engine.ts';
import { mayBeRunning, thisProcess } from '../../store/owners.ts';
import { Failure } from '../../system/errors.ts';
import { listFolder, readText, saving, writeAtomically } from '../../system/files.ts';
import type { ManagedProject } from './project.ts';

export interface LeasedContainer {
  container: Container;
  release: () => void;
}

/** Keeps the project's container from being replaced until the result is called, or this process ends. */
export function takeLease({ stateFolder }: Pick<ManagedProject, 'stateFolder'>): () => void {
  const { pid, birth } = thisProcess();
  const file = path.join(stateFolder, 'leases', `${pid}-${randomUUID()}`);
  saving(file, () => writeFileSync(file, birth));
  return () => rmSync(file, { force: true });
}

/** The caller holds the container's lock. */
export function refuseIfLeased(project: ManagedProject): void {
  const holders = leaseHolders(project);
  if (holders.length === 0) return;
  throw new Failure('in-use', `The container of ${project.name} is in use.`, { fix: `${howToEnd(holders)}.` });
}

/** The service holds the leases of many commands, so its process is not named. */
export function howToEnd(holders: number[]): string {
  const commands = holders.filter((pid) => !allAddresses().some((address) => address.pid === pid));
  const named = commands.length > 0 ? ` (process ${commands.join(', ')})` : '';
  return `Let its sessions end${named}, or end them with \`codex-devpod stop\``;
}

/** The processes that use the project's container. The leases of dead ones are removed. */
export function leaseHolders({ stateFolder }: Pick<ManagedProject, 'stateFolder'>): number[] {
  const holders = listFolder(path.join(stateFolder, 'leases')).flatMap((file) => {
    // The birth is empty while the lease is being written, and undefined if the lease has just been released.
    const [pid, birth] = [Number.parseInt(path.basename(file)), readText(file)];
    if (birth !== undefined && mayBeRunning({ pid, birth })) return [pid];
    rmSync(file, { force: true });
    return [];
  });
  return [...new Set(holders)];
}

/** Runs `work` while nobody else starts, replaces or begins to use the container. No warm session has a lease then. */
export async function withContainerLock<Result>(project: ManagedProject, work: () => Promise<Result>): Promise<Result> {
  if (leaseHolders(project).length > 0) await releaseIdleSessions({ workspace: project.key });
  return withLockAtClose(project, work);
}

/** The same lock for a session that is closing, which would wait for itself if it released sessions. */
export async function withLockAtClose<Result>(project: ManagedProject, work: () => Promise<Result>): Promise<Result> {
  const { withStartLock } = await import('../devcontainer/start-lock.ts');
  const marked = (): Promise<Result> => {
    writeAtomically(project.startingMark, '');
    return work().finally(() => rmSync(project.startingMark, { force: true }));
  };
  return withStartLock(project, marked);
}
