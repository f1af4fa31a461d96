import { z } from 'zod';
import { NO_TOOLS_MODEL } from '../bridge/no-tools.ts';
import { requireRun } from '../runs/by-hand.ts';
import type { StopReason } from '../runs/execute.ts';
import { PROMPT_LIMIT_CHARACTERS } from '../runs/queue.ts';
import type { NewRun, Run } from '../runs/run.ts';
import type { Worker } from '../runs/worker.ts';
import { withDeadline } from '../system/deadline.ts';
import { adviceOf, hasCode, messageOf } from '../system/errors.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import type { TurnAnswer } from './answer.ts';
import { ApiError, invalidRequest, notStored, promptTooLong, tooManyRequests } from './api-error.ts';
import { apiErrorOf, STARTED_STATUS } from './outcome.ts';
import { type ChatMessage, chatPromptOf } from './prompt.ts';
import type { Requester } from './requester.ts';
import { RetryGuard } from './retries.ts';
import type { GatewaySettings } from './settings.ts';
import { chooseWorkspace, gatewaySourceOf, requireOwnDirectory, type ServedWorkspace } from './workspaces.ts';

/** The model that the gateway was started with, for clients that must name one. */
export const DEFAULT_MODEL = 'default';
const STOP_LIMIT_MS = 15_000;
const TITLE_CHARACTERS = 60;

/** The fields that every kind of request may have. */
export const turnSchema = z.object({
  model: z
    .string()
    .regex(/^[!-~]{0,200}$/, 'not the name of a model')
    .optional(),
  workspace: z.string().optional(),
  conversation_id: z.guid('not the id of a conversation').toLowerCase().optional(),
  timeout_ms: z.int().positive().optional(),
  cwd: z.string().optional(),
});

export interface TurnOrder extends z.infer<typeof turnSchema> {
  messages: ChatMessage[];
  /** The workspace, if it is known other than by its name. */
  servedBy?: ServedWorkspace;
}

interface TurnInput extends TurnOrder {
  answer: TurnAnswer;
  onEvent?: (method: string, params: Fields) => void;
  requester: Requester;
}

interface Turn {
  id: number;
  /** The run, once it has an answer. Otherwise this rejects with an `ApiError`. */
  answered: Promise<Run>;
}

interface OpenRequest {
  absorb(method: string, params: Fields): void;
  /** Gives up on the answer, and leaves the run as it is. */
  drop(): void;
}

/** The requests that are under way, each as a run on the queue. */
export class Turns {
  readonly #worker: Worker;
  readonly #served: ServedWorkspace[];
  readonly #settings: GatewaySettings;
  readonly #retries: RetryGuard;
  readonly #open = new Map<number, OpenRequest>();
  #isClosed = false;

  constructor(worker: Worker, served: ServedWorkspace[], settings: GatewaySettings) {
    this.#worker = worker;
    this.#served = served;
    this.#settings = settings;
    this.#retries = new RetryGuard(worker);
    worker.on('progress', (id, method, params) => this.#open.get(id)?.absorb(method, params));
  }

  start(input: TurnInput): Turn {
    const { messages, conversation_id: conversationId, timeout_ms: timeoutMs = this.#settings.timeoutMs } = input;
    const workspace = input.servedBy ?? chooseWorkspace(this.#served, input.workspace);
    requireOwnDirectory(workspace, input.cwd);
    if (input.model === NO_TOOLS_MODEL && conversationId !== undefined)
      throw invalidRequest(`The model ${NO_TOOLS_MODEL} has no conversations. Send the history instead.`, 'model');
    const prompt = chatPromptOf(messages, conversationId !== undefined).toWellFormed();
    this.#admit(prompt, timeoutMs);
    const { launch } = workspace;
    const model = input.model && input.model !== DEFAULT_MODEL ? input.model : undefined;
    const origin = { cause: 'gateway', source: gatewaySourceOf(launch), title: titleOf(messages) } as const;
    const id = this.#submit({ ...origin, launch, prompt, model, conversationId, timeoutMs }, input.requester);
    return { id, answered: this.#follow(id, timeoutMs, input) };
  }

  runOf(id: number): Run {
    return requireRun(this.#worker.queue, id);
  }

  /** Ends every open run and tells its client, so that no run is left for the next gateway. */
  close(): void {
    this.#isClosed = true;
    for (const id of this.#open.keys()) this.#stop(id, { state: 'interrupted', error: 'The gateway was stopped.' });
  }

  /** Ends every request, and leaves the runs that have not started for the next gateway. */
  abandon(): void {
    this.#isClosed = true;
    for (const { drop } of this.#open.values()) drop();
    this.#open.clear();
  }

  #submit(run: NewRun, requester: Requester): number {
    try {
      return this.#retries.submit(run, requester);
    } catch (error) {
      if (!hasCode(error, 'store')) throw error;
      this.#worker.emit('trouble', adviceOf(error));
      throw notStored(error);
    }
  }

  #admit(prompt: string, timeoutMs: number): void {
    const { longestTimeoutMs, mostRequests } = this.#settings;
    if (timeoutMs > longestTimeoutMs) {
      const problem = `timeout_ms is at most ${longestTimeoutMs}. CODEX_GATEWAY_MAX_TIMEOUT_MS sets that.`;
      throw invalidRequest(problem, 'timeout_ms');
    }
    if (prompt.length > PROMPT_LIMIT_CHARACTERS) throw promptTooLong();
    if (this.#isClosed) throw new ApiError(503, 'interrupted', 'The gateway is stopping.', { mayRetry: true });
    if (this.#open.size >= mostRequests) throw tooManyRequests(mostRequests);
  }

  async #follow(id: number, timeoutMs: number, { answer, onEvent, requester }: TurnInput): Promise<Run> {
    const signal = requester.left;
    let codexError: unknown;
    const absorb: OpenRequest['absorb'] = (method, params) => {
      answer.absorb(method, params);
      onEvent?.(method, params);
      if (method === 'turn/completed') codexError = fieldsOf(fieldsOf(params.turn).error).codexErrorInfo;
    };
    const ending = new Promise<Run>((resolve, reject) => {
      this.#open.set(id, { absorb, drop: () => reject(new ApiError(503, 'interrupted', 'The gateway was killed.')) });
      void this.#worker.ending(id).then(resolve);
    });
    // A request's time limit includes its wait in the queue. The run's own limit starts only with the turn.
    const timer = setTimeout(() => this.#stop(id, this.#timeoutReason(id, timeoutMs)), timeoutMs);
    const cancel = (): void => this.#stop(id, { state: 'cancelled', error: 'The client left.' });
    signal.addEventListener('abort', cancel);
    try {
      if (signal.aborted) cancel();
      const unstopped = (): ApiError =>
        new ApiError(STARTED_STATUS, 'timed_out', `Run ${id} is out of time, and has not ended yet.`);
      const run = await withDeadline(ending, timeoutMs + STOP_LIMIT_MS, unstopped);
      if (run.state !== 'succeeded' || answer.text.trim() === '') throw apiErrorOf(run, codexError);
      return run;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', cancel);
      this.#open.delete(id);
    }
  }

  #timeoutReason(id: number, timeoutMs: number): StopReason {
    const { state, error = 'Other runs were ahead of it.' } = this.#worker.queue.get(id) ?? {};
    const limit = `${timeoutMs / 1000} s`;
    return {
      state: 'timed-out',
      error: state === 'queued' ? `It had not started after ${limit}. ${error}` : `It was stopped after ${limit}.`,
    };
  }

  /** Never throws: timers and signals call this, and a full disk must not end the gateway. */
  #stop(id: number, reason: StopReason): void {
    try {
      if (this.#open.has(id)) this.#worker.stop(id, reason);
    } catch (error) {
      this.#worker.emit('trouble', messageOf(error));
    }
  }
}

function titleOf(messages: ChatMessage[]): string {
  const { content = '' } = messages.findLast(({ role }) => role === 'user') ?? {};
  return content.trim().slice(0, TITLE_CHARACTERS).toWellFormed().replaceAll(/\s+/g, ' ');
}
