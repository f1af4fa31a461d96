import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Failure } from '../../system/errors.ts';
import { listFolder, readText, saving } from '../../system/files.ts';
import { birthOf } from '../../system/liveness.ts';
import type { ManagedProject } from './project.ts';

/** Keeps the project's container from being replaced until the result is called, or this process ends. */
export function takeLease({ stateFolder }: ManagedProject): () => void {
  const file = path.join(stateFolder, 'leases', `${process.pid}-${randomUUID()}`);
  const birth = birthOf(process.pid) ?? '';
  saving(file, () => writeFileSync(file, birth));
  return () => rmSync(file, { force: true });
}

export function refuseIfLeased(project: ManagedProject): void {
  const holders = leaseHolders(project);
  if (holders.length === 0) return;
  throw new Failure('in-use', `The container of ${project.name} is in use.`, {
    fix: `End its sessions first (process ${holders.join(', ')}).`,
  });
}

/** The processes that use the project's container. */
export function leaseHolders({ stateFolder }: ManagedProject): number[] {
  const holders = listFolder(path.join(stateFolder, 'leases')).flatMap((file) => {
    const pid = Number.parseInt(path.basename(file));
    const [birth, written] = [birthOf(pid), readText(file)];
    // An empty one is being written.
    if (birth !== undefined && (written === birth || written === '')) return [pid];
    rmSync(file, { force: true });
    return [];
  });
  return [...new Set(holders)];
}
