import type { Call, ServerMessage } from '../../codex/protocol.ts';
import type { ConversationTracker } from '../../conversations/tracker.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { narrowest } from '../permissions.ts';
import { ConversationState } from './conversation-state.ts';
import type { Follower } from './questions.ts';
import { Turns } from './turns.ts';

const UNLOADED = new Set(['thread/closed', 'thread/archived', 'thread/deleted']);

/** The conversations that Codex has loaded, by id. A bridge may serve any number, so it keeps nothing of the others. */
export class LoadedConversations extends Map<unknown, ConversationState> {
  readonly turns: Turns;
  readonly #call: Call;
  readonly #tracker: ConversationTracker;

  constructor(call: Call, tracker: ConversationTracker) {
    super();
    this.#call = call;
    this.#tracker = tracker;
    this.turns = new Turns(this, call, tracker);
  }

  add(id: string): ConversationState {
    const conversation = this.get(id) ?? new ConversationState(id, (changed) => this.turns.update(changed));
    // A sub-agent can stay loaded while its parent is unloaded and resumed.
    for (const child of this.values()) if (child.parent?.id === id) child.parent = conversation;
    this.set(id, conversation);
    return conversation;
  }

  /** Also finds a sub-agent, which no client has opened, and links it to its parent. */
  async find(threadId: unknown): Promise<ConversationState | undefined> {
    if (typeof threadId !== 'string' || this.get(threadId)?.permissions) return this.get(threadId);
    const { thread } = (await this.#call('thread/read', { threadId }).catch(() => undefined)) ?? {};
    const parent = await this.find(thread?.parentThreadId);
    // Codex never reports a review's sub-agent as loaded or closed, so its parent's state stands in for it.
    if (!parent || thread?.status.type === 'notLoaded') return this.get(threadId) ?? parent;
    const child = this.add(threadId);
    child.parent = parent;
    child.permissions ??= parent.permissions;
    child.onChange();
    return child;
  }

  /** Follows what the app-server says on a client's connection or, with no `client`, on the bridge's own. */
  observe({ method, params }: ServerMessage, client?: Follower): void {
    const isStatus = method === 'thread/status/changed';
    const hasBegun = method === 'turn/started' || (isStatus && !client && params.status.type === 'active');
    const conversation = hasBegun ? this.add(params.threadId) : this.get(fieldsOf(params).threadId);
    if (!conversation) return;
    const { followers, id } = conversation;
    if (hasBegun) void this.find(id);
    if (isStatus && !client) this.turns.noteStatus(conversation, params.status);
    // Only a follower's connection is believed. Another may lag, and tell of the time before the follower came.
    if (followers.size > 0 && !(client && followers.has(client))) return;
    if (method === 'turn/started') conversation.turnId = params.turn.id;
    if (method === 'turn/completed') this.turns.noteEnd(conversation, params.turn);
    // Only a follower hears of a turn's end, but every connection hears of the status.
    const isIdle = isStatus && params.status.type !== 'active' && followers.size === 0;
    if (method === 'turn/completed' || isIdle || UNLOADED.has(method)) conversation.endTurn();
    if (!UNLOADED.has(method) || !this.delete(id)) return;
    this.#tracker.observe('thread/closed', { threadId: id }, {});
    conversation.root.onChange();
  }

  /** An unknown conversation may be a sub-agent of any other, so it gets no more than each of them has. */
  permissionsOf(conversation: ConversationState | undefined, fallback: Fields): Fields {
    const { permissions, parent } = conversation ?? {};
    if (permissions) return parent ? narrowest(permissions, this.permissionsOf(parent, fallback)) : permissions;
    // The TUI's read-only helpers are detached, and have no tools to start a sub-agent with.
    const others = [...this.values()].filter(({ isDetached }) => !isDetached);
    return narrowest(fallback, ...others.map((other) => other.permissions ?? fallback));
  }
}
