import { Store } from '../store/database.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import { repeatOf } from './repeats.ts';
import { type NewRun, type Run, runFromRow, type RunOutcome, type RunRow } from './run.ts';

export const PROMPT_LIMIT_CHARACTERS = 2 ** 20;
const ANSWER_LIMIT_CHARACTERS = 2 ** 20;
const LONGEST_WAIT_MS = 5 * 60_000;

/** The one durable queue. Each change of a run is one transaction, so a crash leaves it whole. */
export class Queue {
  readonly store: Store;

  constructor(store: Store) {
    this.store = store;
  }

  /**
   * Gives the run's id, or undefined if its key is taken. Call this in the transaction that uses up the cause.
   * While `owner` lives, no other process takes the run.
   */
  add(run: NewRun, owner?: string): number | undefined {
    if (run.prompt.length > PROMPT_LIMIT_CHARACTERS) {
      const problem = `The prompt is longer than Codex's limit of ${PROMPT_LIMIT_CHARACTERS} characters.`;
      const fix = 'Put the text in a file in the workspace, and name that in the prompt.';
      throw new Failure('prompt-too-long', problem, { fix });
    }
    return this.store.transaction(() => {
      const lane = run.lane ?? (run.conversationId && this.#laneOf(run.conversationId));
      const id = this.#insert({ ...run, lane }, owner);
      if (id === undefined) return undefined;
      this.store.run('UPDATE runs SET place = id, isNext = lane IS NULL WHERE id = ?', id);
      this.#advance(lane);
      return id;
    });
  }

  /** Records a run that was due and will not happen. */
  skip(run: NewRun, reason: string): void {
    const id = this.#insert(run);
    if (id !== undefined) this.#end(id, { state: 'skipped', error: reason });
  }

  get(id: number): Run | undefined {
    const row = this.store.get<RunRow>('SELECT * FROM runs WHERE id = ?', id);
    return row && runFromRow(row);
  }

  /** The conversation that a run continues, if there is one yet. */
  conversationOf({ conversationId, lane }: Pick<Run, 'conversationId' | 'lane'>): string | undefined {
    const sql = 'SELECT conversationId FROM lanes WHERE name = ?';
    return conversationId ?? this.store.get<{ conversationId: string }>(sql, lane)?.conversationId;
  }

  /** Makes the lane's next run start a new conversation. */
  forgetConversation(lane: string): void {
    this.store.run('DELETE FROM lanes WHERE name = ?', lane);
  }

  /** Marks a run as started, just before its prompt is sent. False if it was cancelled meanwhile. */
  start({ id, lane }: Run, conversationId: string, isShared: boolean): boolean {
    return this.store.transaction(() => {
      const sql = `UPDATE runs SET state = 'running', isNext = 0, error = NULL, startedAt = ?, conversationId = ?, lane = coalesce(lane, ?)
        WHERE id = ? AND state = 'queued' AND isCancelling IS NULL`;
      if (this.store.run(sql, Date.now(), conversationId, conversationLane(conversationId), id).changes === 0)
        return false;
      if (isShared) this.store.run('INSERT OR REPLACE INTO lanes VALUES (?, ?)', lane, conversationId);
      return true;
    });
  }

  /** Delays a run that could not start, and with it the rest of its lane. The delay doubles each time. */
  postpone({ id, postponements }: Run, reason: string): void {
    const notBefore = Date.now() + Math.min(1000 * 2 ** postponements, LONGEST_WAIT_MS);
    const sql = `UPDATE runs SET notBefore = ?, postponements = postponements + 1, error = ?
      WHERE id = ? AND state = 'queued'`;
    this.store.run(sql, notBefore, reason, id);
  }

  /** Ends an unfinished run, and queues its retry if it is owed one. Gives the retry's id. */
  finish(id: number, outcome: RunOutcome): number | undefined {
    return this.store.transaction(() => {
      const row = this.store.get<RunRow>('SELECT * FROM runs WHERE id = ? AND endedAt IS NULL', id);
      if (!row) return undefined;
      const run = runFromRow(row);
      this.#end(id, outcome);
      const repeat = repeatOf(run, outcome);
      let retry: number | undefined;
      if (repeat) {
        const { retries, waitMs, outages } = repeat;
        retry = this.#insert({ ...copyToRepeat(run), retries }, row.owner as string);
        const sql = `UPDATE runs SET place = ?, retryOf = ?, notBefore = ?, outages = ?, error = ?, isNext = lane IS NULL
          WHERE id = ?`;
        const reason = outages > 0 ? `The model is unavailable: ${outcome.error}` : null;
        this.store.run(sql, row.place, id, waitMs && Date.now() + waitMs, outages, reason, retry);
      }
      this.#advance(run.lane);
      return retry;
    });
  }

  /** The run that repeats this one, if there is one. */
  retryOf({ id, source }: Run): Run | undefined {
    const sql = 'SELECT * FROM runs INDEXED BY runsBySource WHERE source = ? AND id > ? AND retryOf = ?';
    const row = this.store.get<RunRow>(sql, source, id, id);
    return row && runFromRow(row);
  }

  /** The ids of a lane's runs that have not started: all, or those with one cause. */
  waiting(lane: string, cause?: Run['cause']): number[] {
    const sql = `SELECT id FROM runs INDEXED BY unfinishedRuns
      WHERE lane = ? AND endedAt IS NULL AND state = 'queued' AND cause = coalesce(?, cause)`;
    return this.store.all<{ id: number }>(sql, lane, cause).map(({ id }) => id);
  }

  /** Cancels a lane's `waiting` runs. A run that has started goes on to its end, and is not repeated. */
  cancelLane(lane: string, reason: string, cause?: Run['cause']): void {
    const sql = 'UPDATE runs INDEXED BY unfinishedRuns SET retries = 0, isFinal = 1 WHERE lane = ? AND endedAt IS NULL';
    this.store.run(sql, lane);
    for (const id of this.waiting(lane, cause)) this.finish(id, { state: 'cancelled', error: reason });
  }

  #laneOf(conversationId: string): string {
    const sql = 'SELECT name FROM lanes WHERE conversationId = ?';
    return this.store.get<{ name: string }>(sql, conversationId)?.name ?? conversationLane(conversationId);
  }

  /** Lets the lane's first unfinished run be claimed. */
  #advance(lane: string | undefined): void {
    const first = 'SELECT id FROM runs WHERE lane = ? AND endedAt IS NULL ORDER BY place LIMIT 1';
    if (lane) this.store.run(`UPDATE runs SET isNext = 1 WHERE id = (${first}) AND state = 'queued'`, lane);
  }

  #insert(run: NewRun, owner?: string): number | undefined {
    const { uniqueKey, lane, retries = 0, model, conversationId } = run;
    // Each named parameter must be present, even if it is undefined.
    const optional = { uniqueKey, lane, owner, retries, model, conversationId };
    const flags = { startsAfresh: run.startsAfresh ? 1 : null, isFinal: run.isFinal ? 1 : null };
    return this.store.get<{ id: number }>(
      `INSERT INTO runs (cause, source, title, uniqueKey, launch, lane, owner, retries, timeoutMs, model,
         conversationId, prompt, startsAfresh, isFinal, queuedAt, state)
       VALUES (@cause, @source, @title, @uniqueKey, @launch, @lane, @owner, @retries, @timeoutMs, @model,
         @conversationId, @prompt, @startsAfresh, @isFinal, @now, 'queued')
       ON CONFLICT (uniqueKey) DO NOTHING RETURNING id`,
      { ...run, ...optional, ...flags, launch: JSON.stringify(run.launch), now: Date.now() },
    )?.id;
  }

  #end(id: number, outcome: RunOutcome): void {
    const { state, error, inputTokens, cachedInputTokens, outputTokens } = outcome;
    const answer = outcome.answer && bounded(outcome.answer);
    const declined = outcome.declined?.length ? JSON.stringify(outcome.declined) : null;
    this.store.run(
      `UPDATE runs SET state = @state, answer = @answer, error = @error, declined = @declined, endedAt = @now, isNext = 0,
       inputTokens = @inputTokens, cachedInputTokens = @cachedInputTokens, outputTokens = @outputTokens WHERE id = @id`,
      { id, state, answer, error, declined, inputTokens, cachedInputTokens, outputTokens, now: Date.now() },
    );
  }
}

function bounded(answer: string): string {
  const excess = answer.length - ANSWER_LIMIT_CHARACTERS;
  if (excess <= 0) return answer;
  return `${answer.slice(0, -excess).toWellFormed()}\n[Cut: ${excess} more characters are in the conversation.]`;
}

/** What to queue to repeat a run. */
export function copyToRepeat(run: Run): NewRun {
  const hasOwnLane = run.lane === conversationLane(run.conversationId ?? '');
  return { ...run, uniqueKey: undefined, conversationId: hasOwnLane ? run.conversationId : undefined };
}

/** Whether a lane serves only requests that name its conversation, and no trigger or monitor. */
export function isConversationLane(lane: string): boolean {
  return lane.startsWith(conversationLane(''));
}

function conversationLane(conversationId: string): string {
  return `conversation:${conversationId}`;
}

export function openQueue(cleanup: Cleanup): Queue {
  const store = new Store();
  cleanup.add(() => store.close());
  return new Queue(store);
}
