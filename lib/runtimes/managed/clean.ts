import { existsSync } from 'node:fs';
import path from 'node:path';
import { listEverywhere } from '../../engines/engines.ts';
import { LABELS } from '../../engines/labels.ts';
import { run } from '../../system/processes.ts';
import { recallAll } from '../../workspace/memory.ts';
import { leaseHolders } from './leases.ts';
import { type ManagedProject, managedProject } from './project.ts';
import { withContainerLock } from './start.ts';

/** The projects that we made a container for, and whose folders are gone. */
export function abandonedProjects(): ManagedProject[] {
  return recallAll()
    .flatMap(({ managedFolder }) =>
      managedFolder && !existsSync(managedFolder) ? [managedProject(managedFolder)] : [],
    )
    .filter((project) => existsSync(homeOf(project)));
}

function homeOf({ stateFolder }: ManagedProject): string {
  return path.join(stateFolder, 'home');
}

/** Removes the project's managed container, then calls `discardHome`. False, with nothing done, if it is in use. */
export function removeManaged(
  project: ManagedProject,
  { isDryRun, discardHome }: { isDryRun: boolean; discardHome: (home: string) => void },
): Promise<boolean> {
  return withContainerLock(project, async () => {
    if (leaseHolders(project).length > 0) return false;
    if (!isDryRun) {
      for (const { engine, container } of await listEverywhere([LABELS.folder])) {
        if (container.labels[LABELS.folder] === project.folder) await engine.remove(container.id);
      }
      // Go, for one, leaves its cache read-only.
      await run('chmod', ['-R', 'u+rwX', homeOf(project)], { timeoutMs: 120_000 });
    }
    discardHome(homeOf(project));
    return true;
  });
}
