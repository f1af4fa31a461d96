import { EventEmitter } from 'node:events';
import type { Call, ThreadStatus, Turn } from '../../codex/protocol.ts';
import type { Activity } from '../../conversations/claims.ts';
import type { Attendant, ConversationTracker, TurnEnd } from '../../conversations/tracker.ts';
import { poll } from '../../system/poll.ts';
import type { ConversationState } from './conversation-state.ts';

const STOP_LIMIT_MS = 2000;

/** A conversation that no command has open needs the user, or has ended its turn. */
export interface UnattendedNews {
  id: string;
  title: string;
  state: 'needs-you' | TurnEnd['outcome'];
}

interface TurnEvents {
  /** A conversation has begun or ended its work, or its state has changed in another way. */
  change: [];
  unattended: [news: UnattendedNews];
}

/** Follows the work in a bridge's conversations, which goes on whether or not a client is connected. */
export class Turns extends EventEmitter<TurnEvents> {
  readonly #loaded: ReadonlyMap<unknown, ConversationState>;
  readonly #call: Call;
  readonly #tracker: ConversationTracker;
  readonly #lastActivity = new WeakMap<ConversationState, Activity | undefined>();
  /** The conversations whose latest turn has no recorded end. */
  readonly #unrecorded = new WeakSet<ConversationState>();
  /** Codex reports an error a moment before it stores the turn's end, and until then lists the turn as interrupted. */
  readonly #failing = new WeakSet<ConversationState>();
  readonly #recordings = new Set<Promise<void>>();

  constructor(loaded: ReadonlyMap<unknown, ConversationState>, call: Call, tracker: ConversationTracker) {
    super();
    this.#loaded = loaded;
    this.#call = call;
    this.#tracker = tracker;
  }

  /** The conversations that are at work, by themselves or through a sub-agent, and that nobody has given up. */
  atWork(): ConversationState[] {
    const roots = [...this.#loaded.values()].filter(({ activity }) => activity).map(({ root }) => root);
    return [...new Set(roots)].filter(({ isAbandoned }) => !isAbandoned);
  }

  report(): { conversation: string; title: string; activity: Activity }[] {
    return this.atWork().map((root) => ({
      conversation: root.id,
      title: this.#tracker.titleOf(root.id) ?? '',
      activity: this.#activityOf(root) ?? 'working',
    }));
  }

  #activityOf(root: ConversationState): Activity | undefined {
    const activities = this.#familyOf(root).map(({ activity }) => activity);
    return activities.includes('needs-you') ? 'needs-you' : activities.find(Boolean);
  }

  /** Takes the statuses from the bridge's own connection, which hears all of them in order. */
  noteStatus(conversation: ConversationState, status: ThreadStatus): void {
    const hasBegun = status.type === 'active' && !conversation.status;
    conversation.status = status.type === 'active' ? (status.activeFlags[0] ? 'needs-you' : 'working') : undefined;
    this.#failing[status.type === 'systemError' ? 'add' : 'delete'](conversation);
    if (hasBegun) {
      this.#unrecorded.add(conversation);
      this.#tracker.turnBegan(conversation.id);
      if (conversation.root.isAbandoned) void this.#stop(conversation);
    }
    this.update(conversation);
  }

  noteEnd(conversation: ConversationState, turn: Turn): void {
    this.#unrecorded.delete(conversation);
    this.#tracker.turnEnded(conversation.id, endOf(turn));
  }

  update({ root }: ConversationState): void {
    const [before, activity] = [this.#lastActivity.get(root), this.#activityOf(root)];
    this.#lastActivity.set(root, activity);
    this.#tracker.describe(root.id, [...root.attendants].at(-1), activity);
    if (activity === 'needs-you' && before !== activity) this.#tell(root, activity);
    // Codex sends a turn's outcome only to followers. With none, we read it from the stored turn.
    if (!root.status && root.followers.size === 0 && this.#unrecorded.delete(root)) {
      const recording = this.#recordEnd(root).finally(() => this.#recordings.delete(recording));
      this.#recordings.add(recording);
    }
    this.emit('change');
  }

  /** The conversations that would be left with no command if this one left. */
  onlyOpenIn(attendant: Attendant): ConversationState[] {
    return [...this.#loaded.values()].filter(({ attendants }) => attendants.size === 1 && attendants.has(attendant));
  }

  /** The attendant's conversations go on without it. */
  detach(attendant: Attendant): void {
    for (const conversation of this.#loaded.values())
      if (conversation.attendants.delete(attendant)) this.update(conversation);
  }

  /** Ends the turns, sub-agents and commands of these conversations. False if Codex has not ended them in time. */
  async abandon(roots: ConversationState[]): Promise<boolean> {
    for (const root of roots) root.isAbandoned = true;
    const family = (): ConversationState[] => roots.flatMap((root) => this.#familyOf(root));
    let hasStopped = false;
    void Promise.all(family().map((conversation) => this.#stop(conversation))).then(() => (hasStopped = true));
    const isQuiet = (): boolean =>
      hasStopped && this.#recordings.size === 0 && !family().some(({ activity }) => activity);
    return (await poll(isQuiet, { limitMs: STOP_LIMIT_MS, everyMs: 1 })) ?? false;
  }

  /** The turn as Codex has stored it. */
  async lastTurnOf(threadId: string, itemsView: 'summary' | 'full'): Promise<Turn | undefined> {
    const latest = { threadId, limit: 1, sortDirection: 'desc', itemsView } as const;
    return (await this.#call('thread/turns/list', latest).catch(() => undefined))?.data[0];
  }

  #familyOf(root: ConversationState): ConversationState[] {
    return [...this.#loaded.values()].filter((conversation) => conversation.root === root);
  }

  /** An interrupted turn leaves its commands running in the background. */
  async #stop({ id: threadId, status, commands, questions }: ConversationState): Promise<void> {
    for (const command of commands) command.stop();
    questions.withdrawAll();
    // An empty id stands for whichever turn is running.
    if (status) await this.#call('turn/interrupt', { threadId, turnId: '' }).catch(() => undefined);
    await this.#call('thread/backgroundTerminals/clean', { threadId }).catch(() => undefined);
  }

  async #recordEnd(root: ConversationState): Promise<void> {
    if (this.#tracker.titleOf(root.id) === undefined) return;
    let turn: Turn | undefined;
    const isStored = async (): Promise<boolean> => {
      turn = await this.lastTurnOf(root.id, 'summary');
      return !this.#failing.has(root) || turn?.status === 'failed';
    };
    await poll(isStored, { limitMs: 1000, everyMs: 20 }).catch(() => undefined);
    // A goal or a queued message may have begun another turn.
    if (!turn || root.status) return;
    const end = endOf(turn);
    this.#tracker.turnEnded(root.id, end);
    this.#tell(root, end.outcome);
  }

  #tell({ id, attendants, isAbandoned }: ConversationState, state: UnattendedNews['state']): void {
    const title = this.#tracker.titleOf(id);
    if (attendants.size === 0 && !isAbandoned && title !== undefined) this.emit('unattended', { id, title, state });
  }
}

function endOf({ status, error, items }: Turn): TurnEnd {
  if (status === 'failed') return { outcome: 'failed', answer: error?.message };
  const answer = items.findLast((item) => item.type === 'agentMessage')?.text;
  return { outcome: status === 'completed' ? 'idle' : 'interrupted', answer };
}
