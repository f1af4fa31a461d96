import type { FoundContainer } from '../../engines/engines.ts';
import { taskKey } from '../../workspace/keys.ts';
import { recallIfWhole } from '../../workspace/memory.ts';
import { type Stack, writtenBytesOf } from '../stack.ts';
import { jobOf, readyCopy } from './machine.ts';
import { TASK_LABEL } from './traits.ts';

/** The containers of this user's tasks. Removing one loses nothing, as it is made again from the saved work. */
export function taskStacks(found: FoundContainer[]): Stack[] {
  const ids = new Set(found.flatMap(({ container }) => container.labels[TASK_LABEL] ?? []));
  return [...ids].flatMap((id): Stack[] => {
    const { request } = recallIfWhole(taskKey(id));
    const own = found.filter(({ container }) => container.labels[TASK_LABEL] === id);
    const { copy } = request ?? {};
    if (!request || !copy || !own[0]) return [];

    const job = jobOf(request, copy);
    const mainId = readyCopy(job)?.machineId;
    const containers = own
      .map(({ container }) => container)
      .sort((a, b) => Number(b.id === mainId) - Number(a.id === mainId));
    const teardown = (action: 'stop' | 'remove'): Stack['stop'] => ({
      losses: async () => (action === 'remove' ? ['Files that git ignores'] : []),
      async run() {
        const { withIdleMachine } = await import('./target.ts');
        await withIdleMachine(request, copy, (machine) => machine[action]({ withStore: false, hasUnsavedWork: true }));
      },
    });
    const { engine } = own[0];
    const state = containers[0]?.state ?? 'removed';
    const parts = { key: job.key, name: `task ${copy.name}`, runtime: 'task', folder: undefined, engine, containers };
    const actions = { stop: teardown('stop'), remove: teardown('remove'), leftAlone: () => undefined };
    return [{ ...parts, ...actions, isOurs: true, state, measure: () => writtenBytesOf(engine, containers) }];
  });
}
