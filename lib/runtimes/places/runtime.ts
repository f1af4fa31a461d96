import type { Runtime } from '../runtime.ts';
import { TASK_CONTAINER, TASK_LABEL } from './traits.ts';

/** A task's copy, in any place. Only a task selects one, and its place says what it can do. */
export const taskRuntime: Runtime = {
  name: 'places',
  abilities: TASK_CONTAINER,
  listStacks: async (found) =>
    found.some(({ container }) => container.labels[TASK_LABEL]) ? (await import('./stacks.ts')).taskStacks(found) : [],
};
