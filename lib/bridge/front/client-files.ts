import { type Message, RpcError } from '../../codex/rpc.ts';
import type { Fields } from '../../system/fields.ts';
import type { Remote } from '../remote/remote.ts';
import { changesIn, matchesIn } from './file-messages.ts';
import { FileServer } from './file-server.ts';
import type { Follower } from './questions.ts';

const MOST_WATCHES = 1024;
const MOST_SESSIONS = 32;
const MOST_QUESTIONS = 64;
const IDLE_MS = 60_000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;

/** One client's watches and search sessions. They are kept here, so that a new file server can be given them again. */
export class ClientFiles {
  readonly #client: Follower;
  readonly #remote: Remote;
  readonly #watches = new Map<string, { path: string }>();
  readonly #sessions = new Map<string, { roots: string[]; query?: string }>();
  #server: FileServer | undefined;
  #questions = 0;
  #retryMs = FIRST_RETRY_MS;
  #timer: NodeJS.Timeout | undefined;

  constructor(client: Follower, remote: Remote) {
    this.#client = client;
    this.#remote = remote;
    client.closed.addEventListener('abort', () => {
      clearTimeout(this.#timer);
      this.#server?.stop('the client has gone');
    });
  }

  /** Makes a request that starts no watch and no search session. */
  async ask(method: string, params: Fields): Promise<Fields> {
    if (this.#questions >= MOST_QUESTIONS)
      throw new RpcError(`${MOST_QUESTIONS} searches or diffs are under way. Wait for one to end.`);
    this.#questions++;
    try {
      return await this.#open().call(method, params);
    } finally {
      this.#questions--;
      this.#planNext();
    }
  }

  async watch(watchId: string, path: string): Promise<void> {
    if (this.#watches.has(watchId)) throw new RpcError(`watchId already exists: ${watchId}`);
    if (this.#watches.size >= MOST_WATCHES)
      throw new RpcError(`A client can have ${MOST_WATCHES} watches. End one with fs/unwatch.`);
    await this.#add(this.#watches, watchId, { path }, 'fs/watch', { watchId, path });
  }

  async unwatch(watchId: string): Promise<void> {
    if (this.#watches.delete(watchId)) await this.#release('fs/unwatch', { watchId });
  }

  async startSession(sessionId: string, roots: string[]): Promise<void> {
    if (this.#sessions.size >= MOST_SESSIONS && !this.#sessions.has(sessionId))
      throw new RpcError(`A client can have ${MOST_SESSIONS} search sessions. End one with sessionStop.`);
    await this.#add(this.#sessions, sessionId, { roots }, 'fuzzyFileSearch/sessionStart', { sessionId, roots });
  }

  async updateSession(sessionId: string, query: string): Promise<void> {
    const session = this.#sessions.get(sessionId);
    if (!session) throw new RpcError(`fuzzy file search session not found: ${sessionId}`);
    session.query = query;
    await this.ask('fuzzyFileSearch/sessionUpdate', { sessionId, query });
  }

  async stopSession(sessionId: string): Promise<void> {
    if (this.#sessions.delete(sessionId)) await this.#release('fuzzyFileSearch/sessionStop', { sessionId });
  }

  /** The entry is stored before the server answers, since a client may send its next request without waiting. */
  async #add<Entry>(kept: Map<string, Entry>, id: string, entry: Entry, method: string, params: Fields): Promise<void> {
    const server = this.#open();
    kept.set(id, entry);
    try {
      await server.call(method, params);
    } catch (error) {
      if (kept.get(id) === entry) kept.delete(id);
      this.#planNext();
      throw error;
    }
  }

  async #release(method: string, params: Fields): Promise<void> {
    // A failure does not matter: a file server that has ended has no watches or searches left.
    await this.#server?.call(method, params).catch(() => undefined);
    this.#planNext();
  }

  #open(): FileServer {
    if (this.#client.closed.aborted) throw new RpcError('The client has gone.');
    clearTimeout(this.#timer);
    if (this.#server) return this.#server;
    // A notification waits a moment, so that it does not overtake the answer before it.
    const server = new FileServer(this.#remote, (message) => setImmediate(() => this.#notify(message)));
    const startedAt = performance.now();
    server.ended.addEventListener('abort', () => {
      const hasLasted = performance.now() - startedAt > LONGEST_RETRY_MS;
      this.#retryMs = hasLasted ? FIRST_RETRY_MS : Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
      this.#server = undefined;
      this.#planNext();
    });
    this.#restore(server).catch(() => server.stop('it did not take up the watches and searches'));
    return (this.#server = server);
  }

  async #restore(server: FileServer): Promise<void> {
    const watches = [...this.#watches].map(async ([watchId, { path }]) => {
      await server.call('fs/watch', { watchId, path });
      // Anything may have changed while nothing watched.
      this.#notify({ method: 'fs/changed', params: { watchId, changedPaths: [path] } });
    });
    const sessions = [...this.#sessions].flatMap(([sessionId, { roots, query }]) => [
      server.call('fuzzyFileSearch/sessionStart', { sessionId, roots }),
      query !== undefined && server.call('fuzzyFileSearch/sessionUpdate', { sessionId, query }),
    ]);
    await Promise.all([...watches, ...sessions.filter((call) => call !== false)]);
  }

  /** A file server that is needed is started again, and one that is idle is stopped. */
  #planNext(): void {
    clearTimeout(this.#timer);
    if (this.#client.closed.aborted) return;
    const isNeeded = this.#watches.size + this.#sessions.size + this.#questions > 0;
    const server = this.#server;
    const reopen = (): void => void (this.#remote.server.isEnded ? this.#planNext() : this.#open());
    if (isNeeded && !server) this.#timer = setTimeout(reopen, this.#retryMs).unref();
    if (!isNeeded && server) this.#timer = setTimeout(() => server.stop('it was idle'), IDLE_MS).unref();
  }

  #notify({ method, params = {} }: Message): void {
    if (this.#client.closed.aborted) return;
    const send = (checked: Fields): void => this.#client.send({ method, params: checked });
    const { watchId, sessionId, query } = params;
    const watch = typeof watchId === 'string' && this.#watches.get(watchId);
    const session = typeof sessionId === 'string' && this.#sessions.get(sessionId);
    if (method === 'fs/changed' && watch) {
      const changedPaths = changesIn(watch.path, params.changedPaths);
      if (changedPaths.length > 0) send({ watchId, changedPaths });
    } else if (method === 'fuzzyFileSearch/sessionUpdated' && session && typeof query === 'string') {
      send({ sessionId, query, files: matchesIn(session.roots, params.files) });
    } else if (method === 'fuzzyFileSearch/sessionCompleted' && session) {
      send({ sessionId });
    }
  }
}
