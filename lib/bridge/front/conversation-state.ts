import type { NotificationMethod, ParamsOf } from '../../codex/protocol.ts';
import type { Activity } from '../../conversations/claims.ts';
import type { Attendant } from '../../conversations/tracker.ts';
import type { Fields } from '../../system/fields.ts';
import { type Follower, Questions } from './questions.ts';

/** What the front proxy knows of one loaded conversation. It does not depend on any client's connection. */
export class ConversationState {
  readonly id: string;
  /** The sandbox and approval fields. Undefined until a client has opened it, or its parent is known. */
  permissions: Fields | undefined;
  /** For a sub-agent, the conversation that started it. */
  parent: ConversationState | undefined;
  /** A client opened it with no environment, and it must not get one. */
  isDetached = false;
  /** The turn that Codex is running. */
  turnId: string | undefined;
  /** The user's running `!commands` and `\commands`. */
  readonly commands = new Set<{ turnId: string; stop(): void }>();
  readonly questions = new Questions(
    () => this.clients,
    () => this.onChange(),
  );
  /** What Codex last said of its own turn. A sub-agent's work is in the sub-agent's state. */
  status: Activity | undefined;
  /** The commands that have opened it and have not left, in the order in which they opened it. */
  readonly attendants = new Set<Attendant>();
  /** Its last command has left and wanted no more work, so any turn that begins in it is stopped. */
  isAbandoned = false;
  /** Call it when the followers, the commands or the attendants have changed. */
  readonly onChange: () => void;
  /** The clients that have opened it, and have neither unsubscribed nor gone. */
  readonly followers = new Set<Follower>();
  #lastFollower: Follower | undefined;

  constructor(id: string, onChange: (conversation: ConversationState) => void) {
    this.id = id;
    this.onChange = () => onChange(this);
  }

  /** The conversation of the user's that this one works for: itself, unless it is a sub-agent. */
  get root(): ConversationState {
    return this.parent?.root ?? this;
  }

  get activity(): Activity | undefined {
    if (this.questions.isWaiting) return 'needs-you';
    return this.status ?? (this.commands.size > 0 ? 'working' : undefined);
  }

  /** The clients that get its events. The last follower still does after unsubscribing, since its work may go on. */
  get clients(): Follower[] {
    const own = this.followers.size > 0 || !this.#lastFollower ? this.followers : [this.#lastFollower];
    return [...new Set([...own, ...(this.parent?.clients ?? [])])].filter(({ closed }) => !closed.aborted);
  }

  unfollow(client: Follower): void {
    if (!this.followers.delete(client)) return;
    this.#lastFollower = client;
    this.onChange();
  }

  /** Tells its clients, as the app-server would. */
  notify<Method extends NotificationMethod>(method: Method, details: Omit<ParamsOf<Method>, 'threadId'>): void {
    for (const client of this.clients) client.send({ method, params: { threadId: this.id, ...details } });
  }

  /** A question does not outlast its turn. */
  endTurn(): void {
    this.turnId = undefined;
    this.questions.withdrawAll();
  }
}
