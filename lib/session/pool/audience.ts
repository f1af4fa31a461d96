import { NOBODY, type User } from '../../system/user.ts';

type Notice = [kind: 'announce' | 'warn', message: string];

/** The users of the commands that are using a session. Only the one who opens it is asked, and only while it opens. */
export class Audience {
  readonly users = new Set<User>();
  /** What the opening announced and warned of, which each later command is told too. */
  readonly openingNotices: Notice[] = [];
  /** The session's own user, who stands for all of them. */
  readonly user: User;
  #opener: User;

  /** `log` gets the warnings that come while nobody is there. */
  constructor(opener: User, log: Pick<User, 'warn'>) {
    this.#opener = opener;
    const tell = (kind: Notice[0] | 'note', message: string): void => {
      if (this.#opener !== NOBODY && kind !== 'note') this.openingNotices.push([kind, message]);
      for (const user of this.users) user[kind](message);
      if (this.users.size === 0 && kind === 'warn') log.warn(message);
    };
    this.user = {
      note: (message) => tell('note', message),
      announce: (message) => tell('announce', message),
      warn: (message) => tell('warn', message),
      isWatching: () => [...this.users].some((user) => user.isWatching()),
      assumesYes: opener.assumesYes,
      withProgress: (title, work) => this.#opener.withProgress(title, work),
      canAsk: () => this.#opener.canAsk(),
      confirm: (question) => this.#opener.confirm(question),
      choose: (question, choices) => this.#opener.choose(question, choices),
      startProgram: opener.startProgram,
      askText: (question, options) => this.#opener.askText(question, options),
    };
  }

  get openingWarnings(): string {
    return this.openingNotices.flatMap(([kind, message]) => (kind === 'warn' ? message : [])).join('\n');
  }

  endOpening(): void {
    this.#opener = NOBODY;
  }
}
