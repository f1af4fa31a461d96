import { errorReply, type Message, parseMessage, Requests, RpcError } from '../codex/rpc.ts';
import { connectWebSocket, type Endpoint } from '../http/web-sockets.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { limitResetOf, ModelOutage } from './model-outage.ts';

const STOP_LIMIT_MS = 5000;
/** Codex keeps a conversation loaded, and locked, for this long after our last turn in it. */
const THREAD_SETTINGS = { thread_unload_delay_secs: 3 };

/** These only keep a screen up to date, and are most of what Codex sends. */
const UNWANTED = [
  'item/commandExecution/outputDelta',
  'item/reasoning/summaryTextDelta',
  'item/reasoning/textDelta',
  'thread/status/changed',
];

/** Items that change nothing outside the conversation. */
const MERE_TALK = new Set<unknown>(['userMessage', 'agentMessage', 'reasoning', 'plan', 'contextCompaction']);

/** What an unattended client says to each kind of question. */
const REFUSALS = new Map<string, Fields>([
  ['item/commandExecution/requestApproval', { decision: 'decline' }],
  ['item/fileChange/requestApproval', { decision: 'decline' }],
  ['item/permissions/requestApproval', { permissions: {}, scope: 'turn' }],
  ['item/tool/requestUserInput', { answers: {} }],
  ['mcpServer/elicitation/request', { action: 'decline', content: null, _meta: null }],
]);

export interface TokenUsage {
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
}

export interface TurnRequest {
  threadId: string;
  prompt: string;
  model?: string;
  /** Interrupts the turn and ends its commands. */
  signal: AbortSignal;
  /** Each of the app-server's notifications about this conversation. */
  onEvent?: (method: string, params: Fields) => void;
}

export interface Outage {
  /** The least time to wait, as far as the provider has said. */
  retryAfterMs: number;
  /** The turn had used a tool by then. */
  hasActed: boolean;
}

export interface TurnResult {
  status: 'completed' | 'failed' | 'interrupted';
  /** The model's last message. */
  answer: string | undefined;
  error: string | undefined;
  usage: TokenUsage;
  /** What Codex asked approval for, and was refused. */
  declined: string[];
  /** The model was down or at a limit when the turn ended. */
  outage?: Outage;
}

/** Runs turns on a bridge with no one watching: any number at once, each in a conversation of its own. */
export class TurnClient {
  readonly #requests: Requests;
  readonly #listeners = new Map<unknown, (message: Message) => void>();
  /** Sub-agents' conversations, to the one whose turn started them. */
  readonly #roots = new Map<unknown, unknown>();
  readonly #closed = new AbortController();
  /** When the account's used-up limits end, in milliseconds since 1970. */
  #limitResetAt = 0;
  readonly close: () => void;

  static async connect(bridge: Endpoint, version: string): Promise<TurnClient> {
    const socket = await connectWebSocket(bridge);
    const send = (message: Message): void => socket.send(JSON.stringify(message));
    const client = new TurnClient(send, () => socket.terminate());
    socket.on('message', (data: Buffer) => client.#receive(parseMessage(data), send));
    socket.once('close', () => {
      const failure = new Failure('bridge-closed', 'The connection to Codex closed.', { fix: 'Try again.' });
      client.#requests.end(failure);
      client.#closed.abort(failure);
    });
    await client.call('initialize', {
      clientInfo: { name: 'codex_exec', version },
      capabilities: { experimentalApi: true, optOutNotificationMethods: UNWANTED },
    });
    send({ method: 'initialized' });
    return client;
  }

  private constructor(send: (message: Message) => void, close: () => void) {
    this.#requests = new Requests(send, 'turn');
    this.close = close;
  }

  call<Result = Fields>(method: string, params?: Fields): Promise<Result> {
    return this.#requests.call(method, params);
  }

  /** Opens a new conversation, or a stored one, for one `run`. Gives its id. */
  async open(threadId: string | undefined, model: string | undefined): Promise<string> {
    const params = { model, config: THREAD_SETTINGS };
    const { thread } = await (threadId === undefined
      ? this.call('thread/start', params)
      : this.call('thread/resume', { ...params, threadId, excludeTurns: true }));
    return String(fieldsOf(thread).id);
  }

  async run({ threadId, prompt, model, signal, onEvent }: TurnRequest): Promise<TurnResult> {
    const usage = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 };
    const result: TurnResult = { status: 'interrupted', answer: undefined, error: undefined, usage, declined: [] };
    const outage = new ModelOutage();
    let hasActed = false;
    const done = new AbortController();
    let begin = (): void => undefined;
    const begun = new Promise<void>((resolve) => (begin = resolve));
    const completed = new Promise<void>((resolve) => {
      this.#listeners.set(threadId, (message) => {
        const { id, method = '', params = {} } = message;
        if (id !== undefined) return void result.declined.push(describeQuestion(message));
        if (params.threadId !== threadId) return;
        absorb(result, method, params);
        outage.observe(method, params);
        hasActed ||= params.item !== undefined && !MERE_TALK.has(fieldsOf(params.item).type);
        onEvent?.(method, params);
        if (method === 'turn/started') begin();
        if (method === 'turn/completed') resolve();
      });
    });
    const stopped = new Promise<void>((resolve) => {
      for (const cause of [signal, this.#closed.signal]) cause.addEventListener('abort', () => resolve(), done);
    });
    try {
      if (signal.aborted) return result;
      const started = this.call('turn/start', { threadId, model, input: [{ type: 'text', text: prompt }] });
      await Promise.race([started.then(() => completed), stopped]);
      const waitMs = outage.retryAfterMs();
      if (waitMs !== undefined)
        result.outage = { retryAfterMs: Math.max(waitMs, this.#limitResetAt - Date.now()), hasActed };
      if (result.status !== 'interrupted') return result;
      this.#closed.signal.throwIfAborted();
      // Codex accepts a turn a moment before it can be interrupted.
      const underWay = Promise.race([begun, completed]).then(() => started);
      await this.#stop(threadId, underWay, completed);
      return result;
    } finally {
      done.abort();
      this.#listeners.delete(threadId);
      for (const [child, root] of this.#roots) if (root === threadId) this.#roots.delete(child);
      this.release(threadId);
    }
  }

  /** Lets Codex unload a conversation. `run` does this itself. */
  release(threadId: string): void {
    this.call('thread/unsubscribe', { threadId }).catch(() => undefined);
  }

  /** An interrupted turn leaves its commands running in the background, and its sub-agents at work. */
  async #stop(threadId: string, started: Promise<Fields>, completed: Promise<void>): Promise<void> {
    const children = [...this.#roots].filter(([, root]) => root === threadId).map(([child]) => child);
    const stop = async (id: unknown, turnId: unknown): Promise<void> => {
      await this.call('turn/interrupt', { threadId: id, turnId }).catch(() => undefined);
      await this.call('thread/backgroundTerminals/clean', { threadId: id });
    };
    const stopping = Promise.all([
      started.then(({ turn }) => stop(threadId, fieldsOf(turn).id)).then(() => completed),
      ...children.map((child) => stop(child, '')),
    ]);
    await withDeadline(stopping, STOP_LIMIT_MS, () => new Error('Codex did not stop')).catch(() => undefined);
  }

  #receive(message: Message, send: (message: Message) => void): void {
    if (this.#requests.settle(message)) return;
    const { id, method = '', params = {} } = message;
    if (id !== undefined) {
      const result = REFUSALS.get(method);
      send(result ? { id, result } : errorReply(id, new RpcError('No one is there to answer.')));
    }
    if (method === 'account/rateLimits/updated') this.#limitResetAt = limitResetOf(params);
    const root = this.#roots.get(params.threadId) ?? params.threadId;
    const { agentThreadId, receiverThreadIds = [] } = fieldsOf(params.item);
    for (const child of [agentThreadId, receiverThreadIds].flat()) {
      if (child && child !== root && this.#listeners.has(root)) this.#roots.set(child, root);
    }
    this.#listeners.get(root)?.(message);
  }
}

function absorb(result: TurnResult, method: string, params: Fields): void {
  const item = fieldsOf(params.item);
  if (method === 'item/completed' && item.type === 'agentMessage') result.answer = String(item.text);
  if (method === 'thread/tokenUsage/updated' && result.status === 'interrupted') {
    const last = fieldsOf(fieldsOf(params.tokenUsage).last);
    for (const name of Object.keys(result.usage) as (keyof TokenUsage)[]) result.usage[name] += Number(last[name] ?? 0);
  }
  if (method === 'turn/completed') {
    const { status, error } = fieldsOf(params.turn);
    result.status = status as TurnResult['status'];
    result.error = fieldsOf(error).message as string | undefined;
  }
}

function describeQuestion({ method = '', params = {} }: Message): string {
  const what = [params.command, params.message, params.reason].find((text) => typeof text === 'string');
  return what ?? (method.includes('fileChange') ? 'a change to files' : method);
}
