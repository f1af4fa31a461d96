import { openConversations } from '../conversations/claims.ts';
import type { Store } from '../store/database.ts';
import { Failure, usageFailure } from '../system/errors.ts';
import { shown } from '../system/printable.ts';
import { statusOf, type Task, type TaskDefinition, type TaskProgress, taskSourceOf, type TaskStatus } from './task.ts';

type Row = Record<string, unknown> & { definition: string; progress: string };

const RUN_FIELDS = 'id, state, error, startedAt, endedAt';
const CURRENT_RUN = `SELECT * FROM (SELECT ${RUN_FIELDS} FROM runs INDEXED BY unfinishedRuns WHERE lane = $source AND endedAt IS NULL ORDER BY place LIMIT 1)
  UNION ALL SELECT * FROM (SELECT ${RUN_FIELDS} FROM runs WHERE source = $source ORDER BY id DESC LIMIT 1) LIMIT 1`;

/** The stored tasks. Their turns are runs on the queue. */
export class Tasks {
  readonly store: Store;

  constructor(store: Store) {
    this.store = store;
  }

  /** Call it in the transaction that queues its first run. */
  add({ id, name, batch }: Pick<Task, 'id' | 'name' | 'batch'>, definition: TaskDefinition): void {
    const sql = 'INSERT INTO tasks (id, name, batch, createdAt, definition) VALUES (?, ?, ?, ?, ?)';
    this.store.run(sql, id, name, batch, Date.now(), JSON.stringify(definition));
  }

  /** Oldest first. `condition` is SQL. */
  where(condition: string, ...values: unknown[]): TaskStatus[] {
    const rows = this.store.all<Row>(`SELECT * FROM tasks WHERE ${condition} ORDER BY rowid`, ...values);
    const holders = rows.length > 0 ? openConversations() : undefined;
    return rows.map(({ definition, progress, ...columns }) => {
      const task = {
        ...withoutNulls(columns),
        ...JSON.parse(definition),
        progress: JSON.parse(progress) as object,
      } as Task;
      const source = taskSourceOf(task);
      const run = withoutNulls(this.store.one(CURRENT_RUN, { source })) as TaskStatus['run'];
      const { conversationId } =
        this.store.get<{ conversationId: string }>('SELECT conversationId FROM lanes WHERE name = ?', source) ?? {};
      return statusOf(task, run, { conversationId, activity: holders?.get(conversationId ?? '')?.activity });
    });
  }

  withIds(ids: string[]): TaskStatus[] {
    return this.where('id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  }

  get(id: string): TaskStatus {
    const [task] = this.where('id = ?', id);
    if (task) return task;
    throw noSuchTask(id);
  }

  /** The task with this name, or each attempt of a batch. An open one comes before any that has been closed. */
  named(typed: string): TaskStatus[] {
    const name = foldedName(typed);
    const all = this.where('name = ? OR batch = ? OR id = ?', name, name, name);
    const chosen = all.findLast(({ closedAt }) => closedAt === undefined) ?? all.at(-1);
    if (chosen?.batch !== name) return chosen ? [chosen] : [];
    // A batch's name may have been used before, and then each attempt's name has too.
    return [...new Map(all.filter(({ batch }) => batch === name).map((task) => [task.name, task])).values()];
  }

  requireNamed(typed: string): TaskStatus[] {
    const found = this.named(typed);
    if (found.length > 0) return found;
    throw noSuchTask(typed);
  }

  requireOne(typed: string): TaskStatus {
    const [first, ...others] = this.requireNamed(typed) as [TaskStatus, ...TaskStatus[]];
    if (others.length === 0) return first;
    const names = [first, ...others].map(({ name }) => name).join(', ');
    throw usageFailure(
      `${first.batch} has several attempts: ${names}.`,
      `Name one. \`codex-devpod task show ${first.batch}\` compares them.`,
    );
  }

  /** A part that is undefined is removed. */
  note(id: string, change: TaskProgress | ((known: TaskProgress) => TaskProgress)): void {
    this.store.transaction(() => {
      const known = this.progressOf(id);
      const progress = { ...known, ...(typeof change === 'function' ? change(known) : change) };
      this.store.run('UPDATE tasks SET progress = ? WHERE id = ?', JSON.stringify(progress), id);
    });
  }

  progressOf(id: string): TaskProgress {
    return JSON.parse(
      this.store.get<Row>('SELECT progress FROM tasks WHERE id = ?', id)?.progress ?? '{}',
    ) as TaskProgress;
  }

  setMachine(id: string, machine: Task['machine']): void {
    this.store.run('UPDATE tasks SET machine = ?, tidyAt = 0 WHERE id = ?', machine, id);
  }

  /** With no `closedAs`, the task is open again. */
  setClosed(id: string, closedAs: Task['closedAs']): void {
    const sql = 'UPDATE tasks SET closedAs = ?, closedAt = ?, tidyAt = 0 WHERE id = ?';
    this.store.run(sql, closedAs, closedAs && Date.now(), id);
  }
}

/** Names are compared as a disk that ignores letter case would, since each names a branch. */
export function foldedName(typed: string): string {
  return typed.trim().toLowerCase().normalize();
}

export function refuseClosed({ name, closedAs }: Task): void {
  if (!closedAs) return;
  throw new Failure('no-job', `The task ${name} has been ${closedAs}.`, {
    fix: `To go on with it, run \`codex-devpod task restore ${name}\`.`,
  });
}

function noSuchTask(name: string): Failure {
  return new Failure('no-job', `There is no task "${shown(name)}".`, {
    fix: 'Run `codex-devpod task list --all` for those that exist.',
  });
}

function withoutNulls(row: object): object {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
}
