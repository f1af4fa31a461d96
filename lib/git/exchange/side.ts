import { quoteCommand } from '../../system/quote.ts';
import { toRaw } from '../../system/raw-path.ts';
import type { GitShell, Streams } from './shell.ts';
import { parseSnapshot, type Snapshot } from './snapshot.ts';

const LOOK_LIMIT_MS = 120_000;

/** Where one side keeps a repository, in that side's own paths. */
export interface Location {
  gitDir: string;
  /** The git directory that all worktrees share. */
  common: string;
  /** Undefined for a bare repository. */
  workTree?: string;
  /** A read-only folder with the objects that the repository started with. */
  seed?: string;
  /** A folder that takes the place of `objects`. */
  objects?: string;
}

/** One repository, as the host and the workspace each have it. */
export interface Pair {
  host: Side;
  workspace: Side;
  /** The path of the repository's ledger, without the extension. */
  ledger: string;
}

/** A repository on the host or in the workspace. */
export class Side {
  readonly shell: GitShell;
  readonly location: Location;
  #last: { stamp: string; snapshot: Snapshot } | undefined;

  constructor(shell: GitShell, location: Location) {
    this.shell = shell;
    this.location = location;
  }

  /** Runs commands of `git-exchange.sh` in the repository, until one fails. */
  run(commands: string[][], streams?: Streams & { makesWorkTree?: boolean }): Promise<string> {
    const { gitDir, common, workTree = '', seed = '', objects = '' } = this.location;
    const enter = ['enter', ...[gitDir, common, workTree, seed, objects].map(toRaw)];
    const making = streams?.makesWorkTree ? [['mkdir', '-p', toRaw(workTree)]] : [];
    return this.shell.run([...making, enter, ...commands].map(quoteCommand).join(' &&\n'), streams);
  }

  async git(args: string[], input?: string): Promise<string> {
    return (await this.run([['git', ...args]], { input })).replace(/\n$/, '');
  }

  /** Takes a snapshot. If `stamp` is unchanged since the last one, that snapshot is reused. */
  async snapshot(stamp?: string): Promise<Snapshot | 'absent' | 'no-git'> {
    if (stamp !== undefined && stamp === this.#last?.stamp) return this.#last.snapshot;
    const text = await this.run([['look']], { timeoutMs: LOOK_LIMIT_MS });
    if (text === 'absent\n') return 'absent';
    if (text === 'no-git\n') return 'no-git';
    const snapshot = parseSnapshot(text, this.shell.name);
    this.#last = stamp === undefined ? undefined : { stamp, snapshot };
    return snapshot;
  }
}
