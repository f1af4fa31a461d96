import type { FoundContainer } from '../../engines/engines.ts';
import { LABELS } from '../../engines/labels.ts';
import { realPath } from '../../system/paths.ts';
import { run } from '../../system/processes.ts';
import type { Stack } from '../stack.ts';
import { managedLosses } from './container.ts';
import { withContainerLock } from './leases.ts';
import { homeOf, managedProject } from './project.ts';

const MEASURE_LIMIT_MS = 120_000;

/** The managed containers of this user. Those of another user on the same engine have another home. */
export function managedStacks(found: FoundContainer[]): Stack[] {
  return found.flatMap(({ engine, container }): Stack[] => {
    const folder = container.labels[LABELS.folder];
    if (!folder) return [];
    const project = managedProject(folder);
    const home = realPath(homeOf(project));
    if (!container.binds.some(({ source }) => source && realPath(source) === home)) return [];
    const stop = (): Promise<void> => engine.stop(container.id);
    const remove = (): Promise<void> => stop().then(() => engine.remove(container.id));
    const stack: Stack = {
      key: project.key,
      name: project.name,
      runtime: 'managed',
      folder,
      isOurs: true,
      state: container.state,
      engine,
      containers: [container],
      stop: { losses: async () => [], run: () => withContainerLock(project, stop) },
      remove: { losses: async () => managedLosses(container), run: () => withContainerLock(project, remove) },
      leftAlone: () => undefined,
      // The container's root is read-only, so all that it keeps is in its home.
      measure: async () =>
        1024 * (Number.parseInt((await run('du', ['-sk', home], { timeoutMs: MEASURE_LIMIT_MS })).stdout) || 0),
    };
    return [stack];
  });
}
