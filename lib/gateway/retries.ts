import { randomUUID } from 'node:crypto';
import type { NewRun, Run } from '../runs/run.ts';
import type { Worker } from '../runs/worker.ts';
import { digestOf } from '../system/digest.ts';
import { messageOf } from '../system/errors.ts';
import { ApiError } from './api-error.ts';
import { factsOf } from './outcome.ts';
import type { Requester } from './requester.ts';

/** LangChain.js, the most patient client, has made its last retry after about two minutes. */
const RETRY_WINDOW_MS = 10 * 60_000;
const DIGEST_CHARACTERS = 32;
/** The runs with a fingerprint that have started, or that still may. */
const MARKED_RUNS = `SELECT id FROM runs WHERE uniqueKey > $fingerprint AND uniqueKey < $fingerprint || '!'
  AND (endedAt IS NULL OR (startedAt IS NOT NULL AND endedAt > $since)) ORDER BY id`;

/**
 * Keeps a client's retry from running a turn twice. Nothing in a request says that it is a retry, so each run is stored
 * with its request's fingerprint, which stays until a client has had a final reply, even across a crash.
 */
export class RetryGuard {
  readonly #worker: Worker;
  /** The runs whose clients are still waiting. An equal request meanwhile is not a retry: it is another client's. */
  readonly #awaited = new Set<number>();

  constructor(worker: Worker) {
    this.#worker = worker;
  }

  /** Queues the run and gives its id, unless the request repeats one whose client got no final reply. */
  submit(run: NewRun, requester: Requester): number {
    const { port, idempotencyKey } = requester;
    const request = [port, idempotencyKey, run.prompt, run.model, run.conversationId];
    const fingerprint = `${run.source}#${digestOf(request, DIGEST_CHARACTERS)}`;
    const earlier = this.#earlier(fingerprint, idempotencyKey !== undefined);
    const id = earlier?.id ?? Number(this.#worker.submit({ ...run, uniqueKey: `${fingerprint} ${randomUUID()}` }));
    if (idempotencyKey === undefined) this.#clearOnFinalReply(id, requester);
    if (earlier) throw alreadyRun(earlier, idempotencyKey !== undefined);
    return id;
  }

  #earlier(fingerprint: string, hasKey: boolean): Run | undefined {
    const { queue } = this.#worker;
    const since = hasKey ? 0 : Date.now() - RETRY_WINDOW_MS;
    const marked = queue.store.all<{ id: number }>(MARKED_RUNS, { fingerprint, since });
    const found = marked.find(({ id }) => !this.#awaited.has(id));
    return found && queue.get(found.id);
  }

  /** A refusal is a final reply too, so a person who sends the request once more gets a new turn. */
  #clearOnFinalReply(id: number, { hasFinalReply }: Requester): void {
    this.#awaited.add(id);
    hasFinalReply
      .then((isFinal) => {
        this.#awaited.delete(id);
        if (isFinal) this.#worker.queue.store.run('UPDATE runs SET uniqueKey = NULL WHERE id = ?', id);
      })
      .catch((error: unknown) => this.#worker.emit('trouble', messageOf(error)));
  }
}

function alreadyRun(run: Run, hasKey: boolean): ApiError {
  const outcome = run.error ? `${run.state}: ${run.error}` : run.state;
  const fix = hasKey ? 'use another Idempotency-Key' : 'send the request again';
  const message = `This request repeats run ${run.id} (${outcome}), which may have changed files. See /runs/${run.id}.`;
  return new ApiError(400, 'already_run', `${message} For a new turn, ${fix}.`, { facts: factsOf(run) });
}
