import { z } from 'zod';
import { PROMPT_LIMIT_CHARACTERS, type Queue } from '../runs/queue.ts';
import { lendVariables } from '../runs/variables.ts';
import { hexDigest } from '../system/digest.ts';
import { adviceOf, hasCode, messageOf } from '../system/errors.ts';
import { createTasks } from '../tasks/create.ts';
import { answerIn, readLog } from '../tasks/log.ts';
import { titleOf } from '../tasks/names.ts';
import type { TaskTemplate } from '../tasks/plan.ts';
import { outcomeOfStart } from '../tasks/started.ts';
import { Tasks } from '../tasks/tasks.ts';
import { isAtWork, MOST_ATTEMPTS, taskRecordOf, type TaskStatus } from '../tasks/task.ts';
import { ApiError, invalidRequest, notStored, promptTooLong, tooManyRequests } from './api-error.ts';
import { readBody, validated } from './body.ts';
import type { RequestContext } from './request-context.ts';
import { idempotencyKeyOf } from './requester.ts';
import { chooseWorkspace, gatewaySourceOf, type ServedWorkspace } from './workspaces.ts';

const DIGEST_CHARACTERS = 32;

// Strict, since a client that sends `on` or `check` must not believe that it was obeyed.
const orderSchema = z.strictObject({
  prompt: z.string().regex(/\S/, 'it is empty'),
  name: z.string().max(200).optional(),
  from: z.string().max(1000).optional(),
  attempts: z.int().min(1).max(MOST_ATTEMPTS).optional(),
  workspace: z.string().optional(),
});

/** Identifies a request that has an `Idempotency-Key`. Its run's `uniqueKey` is `KEY DIGEST TASK_ID...`. */
interface Receipt {
  key: string;
  digest: string;
}

/** The endpoints under `/tasks`. A task outlives its request and the gateway, since the service runs it. */
export class TaskRequests {
  readonly #queue: Queue;
  readonly #tasks: Tasks;
  readonly #served: ServedWorkspace[];
  readonly #mostRequests: number;
  #open = 0;

  constructor(queue: Queue, served: ServedWorkspace[], mostRequests: number) {
    this.#queue = queue;
    this.#tasks = new Tasks(queue.store);
    this.#served = served;
    this.#mostRequests = mostRequests;
  }

  /** `POST /tasks` */
  async start(context: RequestContext): Promise<Response> {
    const { workspace, ...order } = validated(orderSchema, await readBody(context.env.incoming));
    const template = templateOf(chooseWorkspace(this.#served, workspace));
    if (order.prompt.length > PROMPT_LIMIT_CHARACTERS) throw promptTooLong();
    const receipt = receiptOf(idempotencyKeyOf(context), template, order);
    if (this.#open >= this.#mostRequests) throw tooManyRequests(this.#mostRequests);
    this.#open++;
    try {
      const made =
        this.#earlier(receipt) ??
        (await this.#create(template, order, receipt).catch((error: unknown) => {
          // The same request may have been stored while this one read the repository.
          const earlier = this.#earlier(receipt);
          if (earlier) return earlier;
          throw refusalOf(error);
        }));
      const record = await this.#recordOf(made);
      return context.json(record, 202, { location: `/tasks/${encodeURIComponent(record.name)}` });
    } finally {
      this.#open--;
    }
  }

  /** `GET /tasks/NAME` */
  show(name: string): Promise<object> {
    const projects = this.#served.map((workspace) => templateOf(workspace).request.workspace);
    return this.#recordOf(this.#tasks.named(name).filter(({ launch }) => projects.includes(launch.request.workspace)));
  }

  #create(
    template: TaskTemplate,
    { name, from, attempts = template.tasks.attempts, ...order }: z.infer<typeof orderSchema>,
    receipt: Receipt | undefined,
  ): Promise<TaskStatus[]> {
    const queue = this.#queue;
    const prompt = order.prompt.toWellFormed();
    const tasks = { ...template.tasks, attempts, ...(from !== undefined && { from, carriesUncommitted: false }) };
    const launch = { ...template, tasks };
    const onStored = (names: string[]): void => {
      if (this.#earlier(receipt)) throw new Error('This request has been accepted already.');
      const ids = names.map((one) => this.#tasks.requireOne(one).id);
      const uniqueKey = receipt && [receipt.key, receipt.digest, ...ids].join(' ');
      const origin = { cause: 'gateway', source: gatewaySourceOf(launch), title: titleOf(prompt) } as const;
      const id = Number(queue.add({ ...origin, prompt, launch, timeoutMs: 0, uniqueKey }));
      queue.finish(id, outcomeOfStart(names));
    };
    return createTasks(queue, launch, [{ prompt, name }], { onPlanned: lendVariables, onStored });
  }

  /** The tasks that an earlier request with this key has started. */
  #earlier(receipt: Receipt | undefined): TaskStatus[] | undefined {
    if (!receipt) return undefined;
    const sql = "SELECT uniqueKey FROM runs WHERE uniqueKey > $key AND uniqueKey < $key || '!'";
    const row = this.#queue.store.get<{ uniqueKey: string }>(sql, { key: receipt.key });
    if (!row) return undefined;
    const [, digest, ...ids] = row.uniqueKey.split(' ');
    if (digest === receipt.digest) return this.#tasks.withIds(ids);
    throw new ApiError(422, 'idempotency_key_reused', 'That Idempotency-Key came with another body. Use a new one.');
  }

  async #recordOf(found: TaskStatus[]): Promise<{ name: string }> {
    const [first] = found;
    if (!first) throw new ApiError(404, 'task_not_found', "This gateway's workspaces have no such task.");
    const recordOf = async (task: TaskStatus): Promise<{ name: string; answer: string | null }> => ({
      ...taskRecordOf(task),
      name: task.name,
      answer: isAtWork(task) ? null : (answerIn((await readLog(task.id)).entries) ?? null),
    });
    const batchOf = async (): Promise<{ name: string; attempts: object[] }> => ({
      name: first.batch ?? '',
      attempts: await Promise.all(found.map(recordOf)),
    });
    return found.length > 1 ? batchOf() : recordOf(first);
  }
}

function templateOf({ taskTemplate }: ServedWorkspace): TaskTemplate {
  if (taskTemplate) return taskTemplate;
  throw new ApiError(403, 'tasks_not_allowed', 'This gateway takes no tasks. Start it with `serve --task`.');
}

function receiptOf(key: string | undefined, template: TaskTemplate, order: object): Receipt | undefined {
  if (key === undefined) return undefined;
  return {
    key: `${gatewaySourceOf(template)}@${hexDigest(key, DIGEST_CHARACTERS)}`,
    digest: hexDigest(JSON.stringify(order), DIGEST_CHARACTERS),
  };
}

function refusalOf(error: unknown): unknown {
  if (hasCode(error, 'usage')) return invalidRequest(adviceOf(error));
  if (hasCode(error, 'no-such-ref')) return invalidRequest(`from: ${messageOf(error)}`, 'from');
  if (hasCode(error, 'duplicate')) return new ApiError(409, 'name_taken', adviceOf(error));
  if (hasCode(error, 'queue-full')) return new ApiError(429, 'too_many_tasks', adviceOf(error));
  if (hasCode(error, 'store')) return notStored(error);
  return error;
}
