import { randomBytes } from 'node:crypto';
import { gitIdentity } from '../access/git.ts';
import type { Checkout } from '../git/checkout.ts';
import { copyRef, type CopySource, type Position } from '../git/copy/source.ts';
import { git, tryGit } from '../git/run.ts';
import type { Queue } from '../runs/queue.ts';
import { Failure, usageFailure } from '../system/errors.ts';
import { shown } from '../system/printable.ts';
import { taskKey } from '../workspace/keys.ts';
import { checkedName, nameFor, titleOf } from './names.ts';
import { requireCheckout, type TaskTemplate } from './plan.ts';
import type { TaskDefinition, TaskStatus } from './task.ts';
import { Tasks } from './tasks.ts';
import { queueTurn } from './turns.ts';

const MOST_OPEN_TASKS = 2000;
/** The longest that a timer can wait, which is 24 days. */
const NO_TIME_LIMIT_MS = 2 ** 31 - 1;
const NO_AUTHOR = { name: 'codex-devpod', email: 'codex-devpod@localhost' };

export interface TaskOrder {
  prompt: string;
  /** Default: one that is made from the prompt. */
  name?: string | undefined;
  /** What tells it from others with the same prompt, and so makes a better name. */
  subject?: string | undefined;
}

interface Hooks {
  /** Gets the key of each task's workspace, before any worker can find the task. */
  onPlanned?(keys: string[]): Promise<void> | void;
  /** Runs in the transaction that stores the tasks. */
  onStored?(names: string[]): void;
}

/** Where tasks start: a commit, and the branch that it was taken from. */
interface Start {
  commit: string;
  branch: string | undefined;
}

/** Stores and queues the attempts at each order. Either all are stored, or nothing is left of any. */
export async function createTasks(
  queue: Queue,
  template: TaskTemplate,
  orders: TaskOrder[],
  hooks: Hooks = {},
): Promise<TaskStatus[]> {
  const tasks = new Tasks(queue.store);
  const { tasks: plan, ...launch } = template;
  if (orders.some(({ prompt }) => !prompt.trim()))
    throw usageFailure('The prompt is empty.', 'Say what Codex is to do.');
  if (orders.length * plan.attempts > MOST_OPEN_TASKS) throw tooMany();
  const checkout = requireCheckout(launch.request.workspace ?? '');
  const [{ commit, branch: baseBranch }, identity] = await Promise.all([
    findStart(checkout, plan.from),
    gitIdentity(checkout.top),
  ]);
  const author = { name: identity.name || NO_AUTHOR.name, email: identity.email || NO_AUTHOR.email };
  const ids = orders.map(() => Array.from({ length: plan.attempts }, () => randomBytes(6).toString('hex')));
  const all = ids.flat();
  const start = plan.carriesUncommitted
    ? await carry({ id: all[0] ?? '', checkout, author }, commit)
    : { head: commit, work: commit };

  const store = (): void => {
    const open = queue.store.one<{ count: number }>('SELECT count(*) AS count FROM tasks WHERE closedAt IS NULL').count;
    if (open + all.length > MOST_OPEN_TASKS) throw tooMany();
    const nameOf = namerOf(tasks, plan.attempts);
    const stored = orders.flatMap((order, index) => {
      const batch = nameOf(order);
      return attemptNames(batch, plan.attempts).map((name, attempt) => {
        const id = ids[index]?.[attempt] ?? '';
        const source: CopySource = {
          id,
          checkout,
          branch: `task/${name}`,
          baseBranch,
          start,
          author,
          title: titleOf(order.prompt),
        };
        const definition = definitionOf(template, name, source);
        tasks.add({ id, name, batch: plan.attempts > 1 ? batch : undefined }, definition);
        queueTurn(queue, { id, name, ...definition }, order.prompt);
        return name;
      });
    });
    hooks.onStored?.(stored);
  };
  const updateRefs = (line: (ref: string) => string): Promise<string> =>
    git(checkout.top, ['update-ref', '--stdin'], {
      input: all.map((id) => `${line(copyRef(id, 'start'))}\n`).join(''),
    });
  await updateRefs((ref) => `create ${ref} ${start.work}`);
  try {
    await hooks.onPlanned?.(all.map(taskKey));
    queue.store.transaction(store);
  } catch (error) {
    await updateRefs((ref) => `delete ${ref}`);
    throw error;
  }
  return all.map((id) => tasks.get(id));
}

function tooMany(): Failure {
  return new Failure('queue-full', `At most ${MOST_OPEN_TASKS} tasks can be open.`, {
    fix: 'Merge or discard some, or start fewer.',
  });
}

/** The commit that `from` names, by default the one that is checked out. */
export async function findStart({ top }: Checkout, from = 'HEAD'): Promise<Start> {
  const parse = async (...words: string[]): Promise<string> =>
    (await tryGit(top, ['rev-parse', '--quiet', '--verify', ...words])).stdout.trim();
  const isName = !from.includes('\0') && from.trim() !== '';
  const [commit, ref] = isName
    ? await Promise.all([
        parse('--end-of-options', `${from}^{commit}`),
        parse('--symbolic-full-name', '--end-of-options', from),
      ])
    : [];
  if (commit && /^[\da-f]+$/.test(commit)) return { commit, branch: /^refs\/heads\/(.+)/.exec(ref ?? '')?.[1] };
  if (from === 'HEAD')
    throw new Failure('no-commit', `${top} has no commit for a task to start from.`, {
      fix: 'Commit something first.',
    });
  throw new Failure('no-such-ref', `${top} has no commit "${shown(from)}".`, {
    fix: 'Give --from a branch, a tag or a commit. For a branch of a remote, fetch it and write origin/NAME.',
  });
}

async function carry(source: Pick<CopySource, 'id' | 'checkout' | 'author'>, head: string): Promise<Position> {
  const { commitUncommitted } = await import('../git/copy/save.ts');
  return commitUncommitted({ ...source, title: 'Uncommitted work' }, head);
}

/** A task needs the repository, and not the worktree that it started from. */
function definitionOf(
  { tasks: plan, worktree, ...launch }: TaskTemplate,
  name: string,
  source: CopySource,
): TaskDefinition {
  const { place, isGated, parallel, check, timeoutMs = NO_TIME_LIMIT_MS } = plan;
  const request = { ...launch.request, copy: { name, source, place, isGated } };
  const slots = { place: place.name, size: parallel };
  return { launch: { ...launch, key: taskKey(source.id), name: `task ${name}`, request, slots }, check, timeoutMs };
}

/**
 * Gives each order a name that no other has. A name that we make up avoids those of closed tasks too, so that `restore`
 * finds the one that was meant.
 */
function namerOf({ store }: Tasks, attempts: number): (order: TaskOrder) => string {
  const namesWhere = (condition: string): Set<string> => {
    const sql = `SELECT name FROM tasks WHERE ${condition} UNION SELECT batch FROM tasks WHERE ${condition}`;
    return new Set(store.all<{ name: string }>(sql).map(({ name }) => name));
  };
  const [known, open] = [namesWhere('TRUE'), namesWhere('closedAt IS NULL')];
  const lastCounts = new Map<string, number>();
  const take = (batch: string, taken: Set<string>): boolean => {
    const names = [batch, ...attemptNames(batch, attempts)];
    if (names.some((name) => taken.has(name))) return false;
    for (const name of names) for (const set of [known, open]) set.add(name);
    return true;
  };
  return ({ name: typed, prompt, subject = prompt }) => {
    const wanted = typed === undefined ? nameFor(subject) : checkedName(typed);
    if (take(wanted, typed === undefined ? known : open)) return wanted;
    if (typed !== undefined)
      throw new Failure('duplicate', `There is a task named ${wanted} already.`, {
        fix: 'Finish that one, or choose another name.',
      });
    let count = lastCounts.get(wanted) ?? 2;
    while (!take(`${wanted}-${count}`, known)) count++;
    lastCounts.set(wanted, count);
    return `${wanted}-${count}`;
  };
}

function attemptNames(batch: string, attempts: number): string[] {
  return attempts === 1 ? [batch] : Array.from({ length: attempts }, (_, index) => `${batch}-${index + 1}`);
}
