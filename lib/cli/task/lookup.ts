import { existsSync } from 'node:fs';
import { automationFile, Store } from '../../store/database.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { warn } from '../../system/dialog.ts';
import { adviceOf, usageFailure } from '../../system/errors.ts';
import { hasOrphanedTurn } from '../../tasks/due.ts';
import { Tasks } from '../../tasks/tasks.ts';
import type { TaskStatus } from '../../tasks/task.ts';
import type { Invocation } from '../command.ts';

export function openTasks(cleanup: Cleanup): Tasks {
  const store = new Store();
  cleanup.add(() => store.close());
  return new Tasks(store);
}

/** A quick look, which makes no database for a user who has none. */
export function storedTasks(find: (tasks: Tasks) => TaskStatus[]): TaskStatus[] {
  if (!existsSync(automationFile())) return [];
  const store = new Store();
  try {
    return find(new Tasks(store));
  } finally {
    store.close();
  }
}

export function nameIn({ operands: [name] }: Invocation): string {
  if (name !== undefined) return name;
  throw usageFailure('Name a task.', 'Run `codex-devpod task list` for those that exist.');
}

/** The tasks of each name on the command line. A batch's name stands for its attempts. */
export function allNamed(tasks: Tasks, invocation: Invocation): TaskStatus[] {
  nameIn(invocation);
  const found = invocation.operands.flatMap((name) => tasks.requireNamed(name));
  return [...new Map(found.map((task) => [task.id, task])).values()];
}

/** After a crash or a restart of the machine, the first look at the tasks has them go on. */
export async function reviveTasks({ store }: Tasks): Promise<void> {
  if (!hasOrphanedTurn(store)) return;
  const { startService } = await import('../service/summon.ts');
  await startService().catch((error: unknown) => warn(adviceOf(error)));
}
