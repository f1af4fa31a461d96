import { existsSync, rmSync } from 'node:fs';
import { everyRepository, withRepository } from '../git/copy/repositories.ts';
import { copyRef } from '../git/copy/source.ts';
import { forgetLent, withVariablesOf } from '../runs/variables.ts';
import { withIdleMachine } from '../runtimes/places/target.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';
import { isAtWork, KEPT_DAYS, type Task, taskSourceOf } from './task.ts';
import type { Tasks } from './tasks.ts';

const RETRY_MS = 5 * 60_000;

/**
 * Brings a task's machine in line with the task: stopped while it rests, removed once it is closed, and forgotten with
 * it in the end. Each step can be repeated. False if a session has the machine open.
 */
export async function tidyTask(tasks: Tasks, { id, launch }: Task): Promise<boolean> {
  const { request } = launch;
  const tidyMachine = (): Promise<boolean> =>
    withIdleMachine(request, request.copy, async (machine) => {
      const task = tasks.get(id);
      if (isAtWork(task)) return;
      if (!task.closedAs) await machine.stop({ hasUnsavedWork: task.progress.isUnsaved === true });
      else if (task.machine !== 'none') await machine.remove({ withStore: false });
      tasks.setMachine(id, task.closedAs ? 'none' : 'stopped');
      if (isExpired(task) && !sharesStore(tasks, task)) await machine.remove({ withStore: true });
    });
  try {
    const isDone = await withVariablesOf(launch, tidyMachine).catch((error: unknown) => {
      // The place may be gone for good, and that must not keep the task for ever.
      if (isExpired(tasks.get(id))) return true;
      throw error;
    });
    if (!isDone) return false;
    forgetLent(launch.key);
    const task = tasks.get(id);
    if (isExpired(task)) await forget(tasks, task);
    return true;
  } catch (error) {
    tasks.store.run('UPDATE tasks SET tidyAt = ? WHERE id = ?', Date.now() + RETRY_MS, id);
    throw error;
  }
}

function isExpired({ closedAt = Infinity }: Task): boolean {
  return Date.now() - closedAt > KEPT_DAYS * 86_400_000;
}

function sharesStore(tasks: Tasks, { id, launch }: Task): boolean {
  const { source, place } = launch.request.copy;
  const sql = `SELECT 1 FROM tasks WHERE id != ? AND definition ->> '$.launch.request.copy.place.name' = ?
    AND definition ->> '$.launch.request.copy.source.checkout.common' = ?`;
  return tasks.store.get(sql, id, place.name, source.checkout.common) !== undefined;
}

/** A submodule's commit that was merged may be on no branch there, so its ref stays. */
async function forget(tasks: Tasks, task: Task): Promise<void> {
  const { checkout } = task.launch.request.copy.source;
  if (existsSync(checkout.common)) {
    await withRepository(checkout, async (top) => {
      for (const { side } of task.closedAs === 'discarded' ? await everyRepository(top) : [top]) {
        const deletions = await side.git(['for-each-ref', '--format=delete %(refname)', copyRef(task.id, '')]);
        if (deletions) await side.run([['update_refs']], { input: `${deletions}\n` });
      }
    });
  }
  tasks.store.transaction(() => {
    tasks.store.run('DELETE FROM runs WHERE source = ?', taskSourceOf(task));
    tasks.store.run('DELETE FROM lanes WHERE name = ?', taskSourceOf(task));
    tasks.store.run('DELETE FROM tasks WHERE id = ?', task.id);
  });
  rmSync(workspaceStateFolder(task.launch.key), { recursive: true, force: true });
}
