import type { Call, ParamsOf, ResultOf, Thread, ThreadStatus } from '../../codex/protocol.ts';
import { type Message, RpcError } from '../../codex/rpc.ts';
import { isResumable, titleOf } from '../../conversations/catalog.ts';
import type { Conversation } from '../../conversations/index-file.ts';
import { Listing, take } from '../conversations/listing.ts';
import { type Labels, prefixFor } from './labels.ts';

const LARGEST_PAGE = 100;

/** Which conversations are listed. */
export type RowFilter = (conversation: Conversation) => boolean;

/** The conversations as Codex's threads. The index says which there are, the claims what they do, and Codex the rest. */
export class Rows {
  readonly #call: Call;
  readonly #labels: Labels;
  readonly #fits: RowFilter;
  readonly #since = Date.now();
  /** What the TUI was last told of each of its rows. */
  readonly #told = new Map<string, string>();
  #listing = new Listing();

  constructor(call: Call, labels: Labels, fits: RowFilter) {
    this.#call = call;
    this.#labels = labels;
    this.#fits = fits;
  }

  /** Throws unless the conversation is one of the list's. */
  find(id: unknown): Conversation {
    const [conversation] = this.#withIds([String(id)]);
    if (!conversation) throw new RpcError('That conversation is not in this list.');
    return conversation;
  }

  /** The latest conversation of the workspace that has this label. */
  latestAt(label: unknown): Conversation | undefined {
    const key = this.#labels.keyOf(label);
    return this.#listing.catalog.list(({ workspace }) => workspace === key).next().value;
  }

  /** The TUI offers a row's whole text for editing, and the workspace's name is no part of the conversation's. */
  withoutPrefix(id: string, name: string): string {
    const prefix = prefixFor(this.#labels.of(this.find(id).workspace));
    return name.startsWith(prefix) ? name.slice(prefix.length) : name;
  }

  isAtWork(id: string): boolean {
    return this.#listing.holders.get(id)?.activity !== undefined;
  }

  /** The conversations that are open or at work, which the TUI shows however old they are. */
  loaded(): Conversation[] {
    return this.#withIds([...this.#listing.holders.keys()]);
  }

  async read(params: ParamsOf<'thread/read'>): Promise<Thread> {
    const conversation = this.find(params.threadId);
    const [status, summary] = [this.#statusOf(conversation), this.#summaryOf(conversation)];
    const { thread } = await this.#call('thread/read', params);
    if (isResumable(conversation) && !this.#told.has(thread.id)) this.#told.set(thread.id, summary);
    const cwd = this.#labels.of(conversation.workspace);
    const name = prefixFor(cwd) + (thread.name ?? titleOf(conversation));
    return { ...thread, status, cwd, name, environments: null, projectId: null };
  }

  /** Latest first. The cursor is a time and not a count, so that none is skipped after another has been archived. */
  async page(params: ParamsOf<'thread/list'>): Promise<ResultOf<'thread/list'>> {
    const size = Math.min(params.limit || LARGEST_PAGE, LARGEST_PAGE);
    const found = asksForOwnConversations(params) ? take(this.#matching(params), size + 1) : [];
    const data = await this.#readAll(found.slice(0, size));
    return { data, nextCursor: found[size]?.usedAt.toString() ?? null, backwardsCursor: null, readStates: null };
  }

  /** The conversations of a section, which is how Codex keeps the pinned ones. */
  async section(params: ParamsOf<'thread/list'>): Promise<ResultOf<'thread/list'>> {
    const page = await this.#call('thread/list', { ...params, currentAccountOnly: false });
    return { ...page, data: await this.#readAll(page.data.flatMap(({ id }) => this.#withIds([id]))), readStates: null };
  }

  /** Looks again, and gives the notifications that bring the TUI up to date. */
  async changes(): Promise<Message[]> {
    this.#listing = new Listing();
    const changes: Message[] = [];
    const current = new Map(this.#withIds([...this.#told.keys()]).map((one) => [one.id, one]));
    for (const [threadId, told] of this.#told) {
      const conversation = current.get(threadId);
      if (!conversation || !isResumable(conversation)) {
        this.#told.delete(threadId);
        changes.push({ method: 'thread/archived', params: { threadId } });
      } else if (this.#summaryOf(conversation) !== told) {
        this.#told.set(threadId, this.#summaryOf(conversation));
        // The TUI then reads the whole row again.
        changes.push({ method: 'thread/status/changed', params: { threadId, status: this.#statusOf(conversation) } });
      }
    }
    const untold = [...this.#usedSinceStart()].filter((one) => !this.#told.has(one.id) && isResumable(one));
    const started = await this.#readAll(untold);
    return [...changes, ...started.map((thread) => ({ method: 'thread/started', params: { thread } }))];
  }

  /** Leaves out those that Codex does not have: not yet, no longer, or only in another of its homes. */
  async #readAll(conversations: Conversation[]): Promise<Thread[]> {
    const reads = await Promise.allSettled(conversations.map(({ id }) => this.read({ threadId: id })));
    return reads.flatMap((read) => (read.status === 'fulfilled' ? read.value : []));
  }

  #withIds(ids: string[]): Conversation[] {
    return this.#listing.catalog.withIds(ids).filter(this.#fits);
  }

  *#matching({ searchTerm, archived, cursor }: ParamsOf<'thread/list'>): Generator<Conversation> {
    const matches = this.#listing.matcher(searchTerm ?? '');
    const latest = Number(cursor ?? Infinity);
    for (const one of this.#listing.catalog.indexed())
      if (one.usedAt <= latest && this.#fits(one) && matches(one) && isResumable(one) !== Boolean(archived)) yield one;
  }

  *#usedSinceStart(): Generator<Conversation> {
    for (const conversation of this.#listing.catalog.indexed()) {
      if (conversation.usedAt < this.#since) return;
      if (this.#fits(conversation)) yield conversation;
    }
  }

  #statusOf(conversation: Conversation): ThreadStatus {
    const state = this.#listing.stateOf(conversation);
    if (state === 'working') return { type: 'active', activeFlags: [] };
    if (state === 'needs-you') return { type: 'active', activeFlags: ['waitingOnApproval'] };
    if (state === 'failed') return { type: 'systemError' };
    return { type: this.#listing.isOpen(conversation) ? 'idle' : 'notLoaded' };
  }

  #summaryOf(conversation: Conversation): string {
    const { name, usedAt, workspace } = conversation;
    return JSON.stringify([this.#statusOf(conversation), name, usedAt, workspace]);
  }
}

/** The TUI also asks for sub-agents, and for the conversations of other clients. One answer has all ours. */
function asksForOwnConversations(params: ParamsOf<'thread/list'>): boolean {
  const { parentThreadId, ancestorThreadId, attachedToThreadId, sourceKinds } = params;
  if (parentThreadId ?? ancestorThreadId ?? attachedToThreadId) return false;
  return !sourceKinds?.length || sourceKinds.includes('cli');
}
