import type { Proxies } from '../http/proxies.ts';
import type { Peer } from '../settings/host-rules.ts';

// A grant may cross to a process of another version, so these types only ever gain parts.

/** What one session lets its container reach, for as long as the session has a client or a turn. */
export interface Grant extends Standing {
  allow: string[];
  credentials: Credential[];
}

/** The parts of a grant that still apply while its session is idle. */
export interface Standing {
  deny: string[];
  readsRegistries: boolean;
  proxies: Proxies;
}

export interface Credential {
  /** As the user typed it. */
  name: string;
  peers: Peer[];
  secret: string;
  /** Default: `Authorization`. */
  header?: string;
  github?: GithubScope;
}

export interface GithubScope {
  host: string;
  /** The address of the REST API, with a slash at its end. */
  api: string;
  /** Each is `owner/name`, in lower case. */
  repositories: string[];
  /** The checkout on the host, which tells whether a push only adds commits. */
  folder: string;
  workingBranch: string | undefined;
  /** The branches that `--allow-push` names. */
  allowedBranches: string[];
}

export type Answer = 'once' | 'always' | 'no' | 'unattended';

/** A session, as the gate sees it. */
export interface Member {
  grant: Grant;
  /** A session repeats its answer for as long as the command that caused the question runs. */
  ask: (peer: Peer) => Promise<Answer>;
  onRefused: (peer: Peer, reason: string) => void;
}

/** The gate will not carry a connection or a request. The message completes "The network gate refused HOST: …". */
export class Refusal extends Error {
  /** An answer in the form that the client's protocol shows to its user. */
  readonly reply: { type: string; body: Buffer } | undefined;

  constructor(reason: string, reply?: Refusal['reply']) {
    super(reason);
    this.reply = reply;
  }
}
