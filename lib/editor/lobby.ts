import { sortClientConfig } from '../bridge/front/client-config.ts';
import { isAboutHostSandbox } from '../bridge/front/connection.ts';
import { pinFolders } from '../bridge/front/pins.ts';
import { refuseProjectSettings } from '../bridge/front/settings.ts';
import { prepareAnchor } from '../bridge/host/anchor.ts';
import type { Message } from '../codex/rpc.ts';
import { ConversationTracker } from '../conversations/tracker.ts';
import type { SessionSpec } from '../session/spec.ts';
import { Cleanup } from '../system/cleanup.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { type Fields, fieldsOf, listOf, objectsOf } from '../system/fields.ts';
import { anchorsOf, showFolders } from './anchors.ts';
import { borrowServer } from './lobby-server.ts';
import type { EditorContext } from './project.ts';
import { Upstream, type UpstreamListener } from './upstream.ts';

const LOBBY_KEY = 'editors';
const UNLOAD_LIMIT_MS = 15_000;
/** What Codex says of a conversation that is loaded here only for a moment. */
const PASSING_NEWS = /^(thread\/(started|closed|status\/changed)|mcpServer\/startupStatus\/updated)$/;
const FIRST_ITEM = {
  type: 'message',
  role: 'developer',
  content: [{ type: 'input_text', text: 'The workspace is opened with the first turn.' }],
};

/**
 * An app-server with no workspace, in which no command can run. It answers about the account, the models, the settings
 * and stored conversations, so an editor needs no container for those.
 */
export class Lobby {
  /** The conversations that the editor has opened with no environment, such as one that makes up a title. */
  readonly residents = new Set<unknown>();
  readonly #spec: SessionSpec;
  readonly #listener: UpstreamListener;
  readonly #context: EditorContext;
  readonly #anchor = prepareAnchor(LOBBY_KEY);
  readonly #tracker = new ConversationTracker(LOBBY_KEY);
  readonly #unloading = new Map<unknown, () => void>();
  #connecting: Promise<Upstream> | undefined;

  constructor(spec: SessionSpec, listener: UpstreamListener, context: EditorContext) {
    this.#spec = spec;
    this.#listener = listener;
    this.#context = context;
  }

  /** Starts the app-server, also again after it has ended. */
  connect(): Promise<Upstream> {
    return (this.#connecting ??= this.#start());
  }

  async call(method: string, params: Fields): Promise<Fields> {
    const [asked] = listOf<string>(params.cwds);
    const folders = [params.cwd ?? []].flat().map(String);
    if (method.startsWith('config/')) refuseProjectSettings(params);
    pinFolders(params, { anchor: this.#anchor });
    if (method === 'thread/list' && folders.length > 0) params.cwd = [...folders, ...anchorsOf(folders)];
    const upstream = await this.connect();
    const result = await upstream.call(method === 'thread/search/stream' ? 'thread/search' : method, params);
    if (params.threadId && !this.residents.has(params.threadId)) this.#tracker.observe(method, params, result);
    if (asked) for (const entry of objectsOf(result.data)) entry.cwd = asked;
    return showFolders(result);
  }

  async startDetached(params: Fields): Promise<Fields> {
    const result = await this.#open('thread/start', params, this.#anchor);
    this.residents.add(fieldsOf(result.thread).id);
    return result;
  }

  /** Answers a request that opens a conversation, and leaves that conversation stored and unloaded, for `anchor`'s workspace. */
  async openAhead(method: string, params: Fields, anchor: string): Promise<Fields> {
    const upstream = await this.connect();
    // A real resume could start work on a goal, so the answer's settings come from a temporary conversation.
    const isResume = method === 'thread/resume';
    const result = await this.#open(isResume ? 'thread/start' : method, { ...params, ephemeral: isResume }, anchor);
    const threadId = fieldsOf(result.thread).id;
    // Codex stores a new conversation with its first item.
    if (method === 'thread/start') await upstream.call('thread/inject_items', { threadId, items: [FIRST_ITEM] });
    const unloaded = new Promise<void>((resolve) => this.#unloading.set(threadId, resolve));
    await upstream.call('thread/unsubscribe', { threadId });
    await withDeadline(unloaded, UNLOAD_LIMIT_MS, () => new Error('Codex did not let go of the conversation.'));
    if (!isResume) return showFolders(result);
    const stored = await upstream.call('thread/read', {
      threadId: params.threadId,
      includeTurns: !params.excludeTurns,
    });
    return showFolders({ ...result, ...stored });
  }

  async #open(method: string, { path, ...params }: Fields, cwd: string): Promise<Fields> {
    const { mcp_servers, ...config } = sortClientConfig(params.config).kept;
    return (await this.connect()).call(method, {
      ...params,
      cwd,
      environments: [],
      runtimeWorkspaceRoots: null,
      sandbox: 'read-only',
      permissions: null,
      config: { ...config, thread_unload_delay_secs: 0 },
    });
  }

  async #start(): Promise<Upstream> {
    const cleanup = new Cleanup();
    this.#context.cleanup.add(() => cleanup.run());
    const end = (): void => {
      this.#connecting = undefined;
      this.residents.clear();
      void cleanup.run();
    };
    const listener: UpstreamListener = {
      ...this.#listener,
      onMessage: (message, from) => this.#isNews(message) && this.#listener.onMessage(message, from),
      onEnd: (upstream, reason) => {
        end();
        this.#listener.onEnd(upstream, reason);
      },
    };
    const reason = (): Failure => new Failure('app-server', "Codex's app-server has ended.", { fix: 'Try again.' });
    try {
      const server = await borrowServer(this.#spec, this.#anchor, cleanup, this.#context.sessions.outlivesCommands);
      const upstream = await Upstream.connect(server, listener, reason);
      cleanup.add(() => upstream.close());
      return upstream;
    } catch (error) {
      end();
      throw error;
    }
  }

  #isNews(message: Message): boolean {
    const { method = '', params = {} } = message;
    const threadId = params.threadId ?? fieldsOf(params.thread).id;
    if (method === 'thread/closed') {
      this.#unloading.get(threadId)?.();
      this.#unloading.delete(threadId);
      return this.residents.delete(threadId);
    }
    return !isAboutHostSandbox(message) && (!PASSING_NEWS.test(method) || this.residents.has(threadId));
  }
}
