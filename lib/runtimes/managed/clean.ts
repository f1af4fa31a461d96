import { existsSync } from 'node:fs';
import { listEverywhere } from '../../engines/engines.ts';
import { LABELS } from '../../engines/labels.ts';
import { run } from '../../system/processes.ts';
import { recallAll } from '../../workspace/memory.ts';
import type { Removal } from '../../workspace/workspace.ts';
import { leaseHolders, withContainerLock } from './leases.ts';
import { homeOf, type ManagedProject, managedProject } from './project.ts';

/** The containers that we made for folders which are gone. */
export function abandonedContainers(): Removal[] {
  return recallAll()
    .flatMap(({ managedFolder }) => (managedFolder && !existsSync(managedFolder) ? managedProject(managedFolder) : []))
    .filter((project) => existsSync(homeOf(project)))
    .map(removalOf);
}

export function removalOf(project: ManagedProject): Removal {
  const { name, folder } = project;
  const remove: Removal['run'] = async ({ isDryRun, discard }) => {
    if (leaseHolders(project).length > 0) return false;
    if (!isDryRun) {
      for (const { engine, container } of await listEverywhere([LABELS.folder])) {
        if (container.labels[LABELS.folder] === folder) await engine.remove(container.id);
      }
      // Some tools, such as Go, leave their caches read-only.
      await run('chmod', ['-R', 'u+rwX', homeOf(project)], { timeoutMs: 120_000 });
    }
    discard([homeOf(project)]);
    return true;
  };
  const title = `The managed container of ${name}, with its home`;
  return { title, folder, run: (options) => withContainerLock(project, () => remove(options)) };
}
