import { withCloseStep } from '../../link/link.ts';
import { forbidReuse } from '../../system/caller.ts';
import type { CopyRequest } from '../../workspace/copy.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import { withStartLock } from '../devcontainer/start-lock.ts';
import { leaseHolders, takeLease } from '../managed/leases.ts';
import type { Runtime, RuntimeTarget } from '../runtime.ts';
import { type CopyJob, jobOf, type Machine } from './machine.ts';

export async function selectCopy(request: WorkspaceRequest, copy: CopyRequest): Promise<[Runtime, RuntimeTarget]> {
  const job = jobOf(request, copy);
  const { key, name, folder } = job;
  const machine = await machineOf(job);
  const open: RuntimeTarget['open'] = async (options) => {
    // A warm session would keep the machine from stopping.
    forbidReuse();
    const release = takeLease({ stateFolder: workspaceStateFolder(key) });
    try {
      const workspace = await (options.mayStart
        ? withStartLock(job, () => machine.open(options))
        : machine.open(options));
      return { ...workspace, hostFolder: folder, link: withCloseStep(workspace.link, release) };
    } catch (error) {
      release();
      throw error;
    }
  };
  return [
    { name: 'places', abilities: machine.abilities },
    { key, name: `the task ${name}`, request, projectFolder: folder, isGated: () => copy.isGated, open },
  ];
}

/** Whether a session has the task's machine open. */
function isCopyInUse(key: string): boolean {
  return leaseHolders({ stateFolder: workspaceStateFolder(key) }).length > 0;
}

/** Runs `work` while nobody opens the machine. Gives false, with nothing done, if a session has it open. */
export async function withIdleMachine(
  request: WorkspaceRequest,
  copy: CopyRequest,
  work: (machine: Machine) => Promise<void>,
): Promise<boolean> {
  const job = jobOf(request, copy);
  if (isCopyInUse(job.key)) return false;
  return withStartLock(job, async () => !isCopyInUse(job.key) && work(await machineOf(job)).then(() => true));
}

async function machineOf(job: CopyJob): Promise<Machine> {
  const { place } = job;
  if (place.kind === 'account') return (await import('./account.ts')).accountMachine(job, place);
  if (place.kind === 'cluster') return (await import('../kubernetes/machine.ts')).podMachine(job, place);
  if (place.kind === 'devpod') return (await import('./devpod.ts')).devpodMachine(job, place);
  return (await import('./engine/machine.ts')).engineMachine(job, place);
}
