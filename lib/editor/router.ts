import { hasNoEnvironment, OPENINGS } from '../bridge/front/pins.ts';
import { ruleFor } from '../bridge/front/policy.ts';
import { prepareAnchor } from '../bridge/host/anchor.ts';
import { type Message, RpcError } from '../codex/rpc.ts';
import { locateConversation } from '../session/resume.ts';
import type { SessionSpec } from '../session/spec.ts';
import { selectTarget } from '../session/workspace.ts';
import { type Fields, fieldsOf, listOf } from '../system/fields.ts';
import { hostPath } from '../system/paths.ts';
import { retryWhile } from '../system/poll.ts';
import type { EditorClient } from './client.ts';
import { Lobby } from './lobby.ts';
import { type EditorContext, Project } from './project.ts';
import type { Upstream, UpstreamListener } from './upstream.ts';

/** These begin work in a conversation. Any other request can be answered while its workspace is closed. */
const WORK = /^(turn\/start|review\/start|thread\/(shellCommand|compact\/start|goal\/set|queue\/(add|start)|revert))$/;
/** These use the workspace's files, and name no conversation. */
const ON_FILES = /^(fs\/|fuzzyFileSearch|gitDiffToRemote$|command\/exec$)/;
/** These change what each running app-server has in memory. */
const FOR_ALL = ['account/logout', 'config/mcpServer/reload', 'experimentalFeature/enablement/set'];
/** Each app-server says these when a client connects, and once is enough. */
const GREETINGS = ['configWarning', 'remoteControl/status/changed'];
const MOST_PROJECTS = 100;
const LET_GO_MS = 5000;

/** A conversation that the editor has open. */
interface Thread {
  project: Project;
  /** Where it is loaded. If that is not the project's connection, the next work resumes it there. */
  loadedAt: Upstream | undefined;
  /** The parameters that opened it, and the changes that it has had since. */
  opening: Fields;
  changes: Fields;
}

/** Sends each request of an editor to the workspace that it is about, or to the lobby if it is about none. */
export class Router {
  readonly lobby: Lobby;
  readonly #spec: SessionSpec;
  readonly #context: EditorContext;
  readonly #client: EditorClient;
  readonly #listener: UpstreamListener;
  /** By folder, or by the conversation for which it was opened. */
  readonly #projects = new Map<string, Project>();
  readonly #threads = new Map<unknown, Thread>();
  /** Where each conversation, sub-agent, watch and search was last heard from, by its id. */
  readonly #holders = new Map<unknown, Upstream>();

  constructor(spec: SessionSpec, context: EditorContext, client: EditorClient) {
    this.#spec = spec;
    this.#context = context;
    this.#client = client;
    const { handshake } = client;
    const onEnd = client.abandon.bind(client);
    this.#listener = { handshake, onEnd, onMessage: (message, from) => this.#fromWorkspace(message, from) };
    this.lobby = new Lobby(spec, { handshake, onEnd, onMessage: client.pass.bind(client) }, context);
  }

  async serve(method: string, params: Fields): Promise<Fields> {
    // A folder's skills are read in its workspace. Editors send this for further folders, and fail if it is refused.
    if (method === 'skills/extraRoots/set') return {};
    const rule = ruleFor(method);
    if (rule.kind === 'refuse') throw new RpcError(rule.reason, rule.code);
    if (OPENINGS.includes(method)) return this.#open(method, params);
    if (ON_FILES.test(method)) return this.#onFiles(method, params);
    if (params.threadId) return this.#inThread(method, params);
    const folder = listOf(params.cwds)[0] ?? params.cwd;
    const upstream = method.startsWith('thread/') ? undefined : this.#projects.get(String(folder))?.upstream;
    if (upstream) return upstream.call(method, params);
    const result = await this.lobby.call(method, params);
    if (!FOR_ALL.includes(method) && method !== 'thread/loaded/list') return result;
    const upstreams = [...this.#projects.values()].flatMap((project) => project.upstream ?? []);
    const others = await Promise.all(upstreams.map((one) => one.call(method, params).catch((): Fields => ({}))));
    return result.data ? { ...result, data: [result, ...others].flatMap(({ data }) => listOf(data)) } : result;
  }

  async #open(method: string, params: Fields): Promise<Fields> {
    if (method === 'thread/start' && hasNoEnvironment(params)) return this.lobby.startDetached(params);
    const project = this.#projectFor(method, params);
    const upstream = await project.connectUnasked();
    const result = await (upstream?.call(method, params) ?? this.#openAhead(method, params, project));
    const { id, ephemeral } = fieldsOf(result.thread);
    if (!ephemeral) this.#threads.set(id, { project, loadedAt: upstream, opening: params, changes: {} });
    if (upstream) this.#holders.set(id, upstream);
    return result;
  }

  /** An editor shows a question only within a turn, so the workspace's questions wait for the first one. */
  async #openAhead(method: string, params: Fields, { origin }: Project): Promise<Fields> {
    if (params.ephemeral) throw questionsWait(origin.folder);
    return this.lobby.openAhead(method, params, prepareAnchor((await selectTarget(origin.spec)).key));
  }

  #projectFor(method: string, { cwd, threadId }: Fields): Project {
    const folder = hostPath(typeof cwd === 'string' ? cwd : '.');
    if (method === 'thread/start') return this.#projectAt(folder);
    const id = String(threadId);
    const [running] = this.#context.sessions.select({ conversation: id });
    const known = running
      ? [...this.#projects.values()].find(({ pooled }) => pooled === running)
      : this.#threads.get(id)?.project;
    if (known ?? (cwd && !running)) return known ?? this.#projectAt(folder);
    const { spec } = locateConversation(id, this.#spec);
    return this.#projectAt(cwd ? folder : (spec.request?.workspace ?? folder), { spec, joins: id });
  }

  /** A workspace that the user has named holds for every folder. */
  #projectAt(folder: string, conversation?: { spec: SessionSpec; joins: string }): Project {
    const key = conversation?.joins ?? folder;
    const known = this.#projects.get(key);
    if (known) return known;
    if (this.#projects.size >= MOST_PROJECTS) this.#forgetUnused();
    if (this.#projects.size >= MOST_PROJECTS)
      throw new RpcError(`One app-server opens at most ${MOST_PROJECTS} folders. Restart the editor's agent.`);
    const { settings } = this.#spec;
    const spec = { ...this.#spec, settings: { ...settings, workspace: settings.workspace ?? folder } };
    const project = new Project({ spec, folder, ...conversation }, this.#context, this.#listener);
    this.#projects.set(key, project);
    return project;
  }

  /** A folder that has failed to open, or whose conversations have closed, makes room for another. */
  #forgetUnused(): void {
    const used = new Set([...this.#threads.values()].map(({ project }) => project));
    for (const [key, project] of this.#projects) if (project.isIdle && !used.has(project)) this.#projects.delete(key);
  }

  async #inThread(method: string, params: Fields): Promise<Fields> {
    const { threadId } = params;
    const thread = this.#threads.get(threadId);
    if (thread && WORK.test(method)) await this.#load(threadId, thread);
    if (['thread/unsubscribe', 'thread/archive', 'thread/delete'].includes(method)) this.#threads.delete(threadId);
    const holder = this.#holders.get(threadId);
    const isChange = thread && method === 'thread/settings/update';
    const result = await (holder?.isOpen
      ? holder.call(method, params)
      : isChange
        ? {}
        : this.lobby.call(method, params));
    if (isChange) Object.assign(thread.changes, params);
    return result;
  }

  async #load(threadId: unknown, thread: Thread): Promise<void> {
    const { project, opening, changes } = thread;
    const upstream = await project.connect(this.#client.askIn(threadId));
    if (thread.loadedAt !== upstream) {
      const resume = (): Promise<Fields> =>
        upstream.call('thread/resume', { ...opening, threadId, history: null, excludeTurns: true });
      // The app-server that had it may still be ending.
      await retryWhile(/active writer/, resume, { limitMs: LET_GO_MS, everyMs: 50 });
      if (changes.threadId) await upstream.call('thread/settings/update', changes);
      this.#holders.set(threadId, (thread.loadedAt = upstream));
    }
    for (const message of project.notices) this.#client.notify('warning', { threadId, message });
    project.notices.clear();
  }

  async #onFiles(method: string, params: Fields): Promise<Fields> {
    const handle = params.watchId ?? params.sessionId;
    const file = [params.path, params.sourcePath, params.cwd, listOf(params.roots)[0]].find(Boolean) as
      string | undefined;
    const isFollowUp = handle !== undefined && file === undefined;
    const upstream = isFollowUp ? this.#holders.get(handle) : await this.#upstreamWith(hostPath(file ?? '.'), method);
    if (isFollowUp && /(unwatch|Stop)$/.test(method)) {
      this.#holders.delete(handle);
      if (!upstream?.isOpen) return {};
    }
    if (!upstream?.isOpen) throw new RpcError('That search has ended. Start another.');
    if (handle !== undefined && !isFollowUp) this.#holders.set(handle, upstream);
    return upstream.call(method, params);
  }

  /** A search or a command opens its folder's workspace. An `fs/` request does not: editors send those for any path. */
  async #upstreamWith(file: string, method: string): Promise<Upstream> {
    const [open] = [...this.#projects.values()]
      .filter((project) => project.hasFile(file))
      .sort((a, b) => b.origin.folder.length - a.origin.folder.length);
    if (!open && method.startsWith('fs/'))
      throw new RpcError(`${file} is in no open workspace. Start a conversation in its project first.`);
    const upstream = await (open ?? this.#projectAt(file)).connectUnasked();
    if (!upstream) throw questionsWait(file);
    return upstream;
  }

  #fromWorkspace(message: Message, from: Upstream): void {
    const { method = '', params = {} } = message;
    const threadId = params.threadId ?? fieldsOf(params.thread).id;
    if (GREETINGS.includes(method)) return;
    if (/^thread\/(closed|archived|deleted)$/.test(method)) this.#holders.delete(threadId);
    else if (threadId && !this.#holders.get(threadId)?.isOpen) this.#holders.set(threadId, from);
    this.#client.pass(message, from);
  }
}

function questionsWait(folder: string): RpcError {
  return new RpcError(
    `The workspace of ${folder} has a question for you. Send a message in a conversation there first.`,
  );
}
