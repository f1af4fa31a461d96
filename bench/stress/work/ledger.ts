export const VICTIMS = ['service', 'app-server', 'container', 'pod', 'link', 'uplink', 'tui', 'editor'] as const;

export type Victim = (typeof VICTIMS)[number];
export type Ending = 'merged' | 'applied' | 'discarded';

/** What the users, the model and the servers did and saw, to be held against the product's own records. */
export interface Ledger {
  tasks: Order[];
  turns: Turn[];
  commands: Command[];
  /** The id of the command behind each request that reached a server of the host. */
  requests: { allowed: string[]; denied: string[] };
  /** The subjects of the commits that the user made in the checkout. */
  hostCommits: string[];
  setbacks: Setback[];
  kills: { victim: Victim; at: number }[];
}

/** A task as its user knows it. */
export interface Order {
  name: string;
  place: string;
  /** Whether `task new` succeeded. A task may also be stored just before that command fails. */
  isAccepted: boolean;
  id?: string;
  /** The command that each finished turn named in its answer. */
  answers: string[];
  ending?: Ending;
  fault?: string;
}

/** A prompt in the TUI or the editor. */
export interface Turn {
  job: string;
  /** The command that its answer named. */
  answer?: string;
}

/** Each command that the model asks for has an id of its own: its job, a dot and a number. */
export interface Command {
  id: string;
  job: string;
  from: number;
  to?: number;
  output?: string;
}

/** Something that failed for a user, with the victims whose death would excuse it. */
export interface Setback {
  what: string;
  from: number;
  to: number;
  excuses: Victim[];
}

export function emptyLedger(): Ledger {
  const requests = { allowed: [], denied: [] };
  return { tasks: [], turns: [], commands: [], requests, hostCommits: [], setbacks: [], kills: [] };
}

/** The command that an answer to this job names. */
export function answerIn(text: string, job: string): string | undefined {
  return new RegExp(`done (${job}\\.\\d+);`).exec(text)?.[1];
}
