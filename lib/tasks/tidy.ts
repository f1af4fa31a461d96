import { existsSync, rmSync } from 'node:fs';
import { everyRepository, withRepository } from '../git/copy/repositories.ts';
import { copyRef } from '../git/copy/source.ts';
import { forgetLent, withVariablesOf } from '../runs/variables.ts';
import { withIdleMachine } from '../runtimes/places/target.ts';
import { workspaceStateFolder } from '../workspace/memory.ts';
import type { Tasks } from './tasks.ts';
import { isAtWork, KEPT_DAYS, type Task, taskSourceOf } from './task.ts';

const RETRY_MS = 5 * 60_000;

/**
 * Brings a task's machine in line with the task: stopped while it rests, removed once it is closed, and forgotten with
 * it in the end. Each step can be repeated. False if a session has the machine open.
 */
export async function tidyTask(tasks: Tasks, { id, launch }: Task): Promise<boolean> {
  const { request } = launch;
  let isExpired = false;
  const tidying = withVariablesOf(launch, () =>
    withIdleMachine(request, request.copy, async (machine) => {
      const task = tasks.get(id);
      if (isAtWork(task)) return;
      isExpired = Date.now() - (task.closedAt ?? Infinity) > KEPT_DAYS * 86_400_000;
      if (!task.closedAs) await machine.stop();
      else if (task.machine !== 'none') await machine.remove({ withStore: false });
      tasks.setMachine(id, task.closedAs ? 'none' : 'stopped');
      // The place may be gone for good, and that must not keep the task for ever.
      if (isExpired && !sharesStore(tasks, task)) await machine.remove({ withStore: true }).catch(() => undefined);
      if (isExpired) await forget(tasks, task);
    }),
  );
  const isDone = await tidying.catch((error: unknown) => {
    tasks.store.run('UPDATE tasks SET tidyAt = ? WHERE id = ?', Date.now() + RETRY_MS, id);
    throw error;
  });
  if (isDone) forgetLent(launch.key);
  if (isExpired) rmSync(workspaceStateFolder(launch.key), { recursive: true, force: true });
  return isDone;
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
}
