import { type AppServerClient, connectToAppServer } from '../codex/app-server-client.ts';
import type {
  Call,
  NotificationMethod,
  ResultOf,
  ServerMessage,
  ServerMethod,
  ServerNotification,
  ServerRequest,
  ThreadItem,
  TokenUsageBreakdown,
} from '../codex/protocol.ts';
import { errorReply, RpcError } from '../codex/rpc.ts';
import type { Endpoint } from '../http/web-sockets.ts';
import { waitAtMost } from '../system/deadline.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { REFUSED } from '../workspace/gate-site.ts';
import { limitResetOf, ModelOutageWatch } from './model-outage.ts';
import { NO_TOOLS_MODEL, threadWithNoTools } from './no-tools.ts';

const STOP_LIMIT_MS = 5000;

/** Notifications that only keep a screen up to date. They are most of what Codex sends. */
const UNWANTED: NotificationMethod[] = [
  'item/commandExecution/outputDelta',
  'item/reasoning/summaryTextDelta',
  'item/reasoning/textDelta',
  'thread/status/changed',
];

/** Items that change nothing outside the conversation. */
const INERT_ITEMS = new Set<ThreadItem['type']>([
  'userMessage',
  'agentMessage',
  'reasoning',
  'plan',
  'contextCompaction',
]);

/** What an unattended client says to each kind of question. */
const REFUSALS: { [Method in ServerMethod]?: ResultOf<Method> } = {
  'item/commandExecution/requestApproval': { decision: 'decline' },
  'item/fileChange/requestApproval': { decision: 'decline' },
  'item/permissions/requestApproval': { permissions: {}, scope: 'turn' },
  'item/tool/requestUserInput': { answers: {} },
  'mcpServer/elicitation/request': { action: 'decline', content: null, _meta: null },
};

export type TokenUsage = Pick<TokenUsageBreakdown, 'inputTokens' | 'cachedInputTokens' | 'outputTokens'>;

export interface TurnRequest {
  threadId: string;
  prompt: string;
  model?: string;
  /** Interrupts the turn and ends its commands. */
  signal: AbortSignal;
  /** Each of the app-server's notifications about this conversation. */
  onEvent?: (method: string, params: Fields) => void;
  /** Gives the reply to one of Codex's questions. Without one, the question is refused. */
  onQuestion?: (request: ServerRequest, withdrawn: AbortSignal) => Promise<Fields | undefined>;
}

export interface ModelOutage {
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
  /** What Codex asked approval for and was refused, and what the network gate refused. */
  declined: string[];
  /** The model was down or at a limit when the turn ended. */
  outage?: ModelOutage;
}

/** Runs turns on a bridge with no one watching: any number at once, each in a conversation of its own. */
export class TurnClient {
  readonly call: Call;
  readonly close: () => void;
  readonly #listeners = new Map<unknown, (message: ServerMessage) => void>();
  readonly #answerers = new Map<unknown, TurnRequest['onQuestion']>();
  /** The questions that wait for a person, by their request's id. */
  readonly #open = new Map<unknown, { root: string; withdrawal: AbortController }>();
  /** For each sub-agent's conversation, the conversation whose turn started it. */
  readonly #roots = new Map<string, string>();
  readonly #closed = new AbortController();
  /** When the account's used-up limits end, in milliseconds since 1970. */
  #limitResetAt = 0;

  static async connect(
    bridge: { admit(options: object): Promise<Endpoint & { close(): void }> },
    version: string,
  ): Promise<TurnClient> {
    const admission = await bridge.admit({});
    const connection = await connectToAppServer(admission, { name: 'codex_exec', version, unwanted: UNWANTED });
    void connection.ended.then(() => admission.close());
    return new TurnClient(connection);
  }

  private constructor(connection: AppServerClient) {
    this.call = connection.call;
    this.close = () => connection.close();
    connection.onMessage((message) => this.#receive(message, connection));
    void connection.ended.then((failure) => this.#closed.abort(failure));
  }

  /** Opens a new conversation, or a stored one, for one `run`. Gives its id. */
  async open(threadId: string | undefined, model: string | undefined): Promise<string> {
    if (model === NO_TOOLS_MODEL)
      return (await this.call('thread/start', await threadWithNoTools(this.call))).thread.id;
    const { thread } = await (threadId === undefined
      ? this.call('thread/start', { model })
      : this.call('thread/resume', { model, threadId, excludeTurns: true }));
    return thread.id;
  }

  async run({ threadId, prompt, model, signal, onEvent, onQuestion }: TurnRequest): Promise<TurnResult> {
    this.#answerers.set(threadId, onQuestion);
    const usage = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 };
    const result: TurnResult = { status: 'interrupted', answer: undefined, error: undefined, usage, declined: [] };
    const outage = new ModelOutageWatch();
    let hasActed = false;
    const done = new AbortController();
    let begin = (): void => undefined;
    const begun = new Promise<void>((resolve) => (begin = resolve));
    const completed = new Promise<void>((resolve) => {
      this.#listeners.set(threadId, (message) => {
        if ('id' in message) return void (onQuestion || result.declined.push(describeQuestion(message)));
        const { method, params } = message;
        if (fieldsOf(params).threadId !== threadId) return;
        absorb(result, message);
        outage.observe(method, params);
        hasActed ||= itemsIn(message).some(({ type }) => !INERT_ITEMS.has(type));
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
      const input = [{ type: 'text' as const, text: prompt, text_elements: [] }];
      const started = this.call('turn/start', { threadId, model: model === NO_TOOLS_MODEL ? undefined : model, input });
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
      this.#answerers.delete(threadId);
      for (const { root, withdrawal } of this.#open.values()) if (root === threadId) withdrawal.abort();
      for (const [child, root] of this.#roots) if (root === threadId) this.#roots.delete(child);
      this.release(threadId);
    }
  }

  /** Lets Codex unload a conversation. `run` does this itself. */
  release(threadId: string): void {
    this.call('thread/unsubscribe', { threadId }).catch(() => undefined);
  }

  /** An interrupted turn leaves its commands running in the background, and its sub-agents at work. */
  async #stop(threadId: string, started: Promise<ResultOf<'turn/start'>>, completed: Promise<void>): Promise<void> {
    const children = [...this.#roots].filter(([, root]) => root === threadId).map(([child]) => child);
    const stop = async (id: string, turnId: string): Promise<void> => {
      await this.call('turn/interrupt', { threadId: id, turnId }).catch(() => undefined);
      await this.call('thread/backgroundTerminals/clean', { threadId: id });
    };
    const stopping = Promise.all([
      started.then(({ turn }) => stop(threadId, turn.id)).then(() => completed),
      ...children.map((child) => stop(child, '')),
    ]);
    await waitAtMost(stopping, STOP_LIMIT_MS);
  }

  async #answer(request: ServerRequest, root: string, connection: AppServerClient): Promise<void> {
    const { id, method } = request;
    const withdrawal = new AbortController();
    this.#open.set(id, { root, withdrawal });
    const given = await this.#answerers
      .get(root)?.(request, withdrawal.signal)
      .catch(() => undefined);
    this.#open.delete(id);
    if (withdrawal.signal.aborted) return;
    const result = given ?? REFUSALS[method];
    connection.send(result ? { id, result } : errorReply(id, new RpcError('No one is there to answer.')));
  }

  #receive(message: ServerMessage, connection: AppServerClient): void {
    if (message.method === 'serverRequest/resolved') this.#open.get(message.params.requestId)?.withdrawal.abort();
    if (message.method === 'account/rateLimits/updated') this.#limitResetAt = limitResetOf(message.params);
    const threadId = String(fieldsOf(message.params).threadId);
    const root = this.#roots.get(threadId) ?? threadId;
    if ('id' in message) void this.#answer(message, root, connection);
    for (const child of itemsIn(message).flatMap(subAgentsIn)) {
      if (child !== root && this.#listeners.has(root)) this.#roots.set(child, root);
    }
    this.#listeners.get(root)?.(message);
  }
}

function itemsIn({ method, params }: ServerMessage): ThreadItem[] {
  return method === 'item/started' || method === 'item/completed' ? [params.item] : [];
}

function subAgentsIn(item: ThreadItem): string[] {
  if (item.type === 'subAgentActivity') return [item.agentThreadId];
  return item.type === 'collabAgentToolCall' ? item.receiverThreadIds : [];
}

function absorb(result: TurnResult, { method, params }: ServerNotification): void {
  if (method === 'item/completed' && params.item.type === 'agentMessage') result.answer = params.item.text;
  if (method === 'warning' && params.message.startsWith(REFUSED)) result.declined.push(params.message);
  if (method === 'thread/tokenUsage/updated' && result.status === 'interrupted') {
    const { last } = params.tokenUsage;
    for (const name of Object.keys(result.usage) as (keyof TokenUsage)[]) result.usage[name] += last[name];
  }
  if (method === 'turn/completed' && params.turn.status !== 'inProgress') {
    result.status = params.turn.status;
    result.error = params.turn.error?.message;
  }
}

function describeQuestion({ method, params }: ServerRequest): string {
  const { command, message, reason } = fieldsOf(params);
  const what = [command, message, reason].find((text) => typeof text === 'string');
  return what ?? (method.includes('fileChange') ? 'a change to files' : method);
}
