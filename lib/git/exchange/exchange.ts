import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Link } from '../../link/link.ts';
import { withLock } from '../../store/lock.ts';
import { hexDigest } from '../../system/digest.ts';
import { Failure, hasCode, messageOf } from '../../system/errors.ts';
import { shown } from '../../system/printable.ts';
import { handBack } from '../checkout.ts';
import { hostLink } from '../run.ts';
import { type InnerRepo, listInner, locationOf, provideInner } from './inner.ts';
import { ExchangeState, innerViews, type Operation, type Seen, SIDES, type Views } from './progress.ts';
import { type ExchangeHooks, exchangeRepository } from './repository.ts';
import { GitShell } from './shell.ts';
import { type Location, type Pair, Side } from './side.ts';

const SUBMODULE_LIMIT = 2000;
const RETRY_DELAYS_MS = [50, 150, 400];

export interface ExchangeOptions extends ExchangeHooks {
  /** Holds the records of what has been exchanged. */
  folder: string;
  host: Location;
  workspace: Location;
  link: () => Link | Promise<Link>;
  /** The workspace's git directory on the host, if it is mounted. An unchanged repository then needs no request. */
  mirror?: string;
}

/** Keeps a host repository, with its submodules, in step with its copy at the other end of a Link. */
export class GitExchange {
  readonly state: ExchangeState;
  readonly #options: ExchangeOptions;
  readonly #shells: { host: GitShell; workspace: GitShell };
  readonly #pairs = new Map<string, Pair>();
  #submodules = 0;

  constructor(options: ExchangeOptions) {
    const { folder, host, workspace, mirror, link } = options;
    this.#options = options;
    this.state = new ExchangeState(folder, host, mirror);
    this.#shells = {
      host: new GitShell('the host', () => hostLink(host.gitDir)),
      // A sandboxed command can write in the temporary folder, but not in the git directory.
      workspace: new GitShell('the workspace', link, { scratchBase: workspace.gitDir }),
    };
  }

  /** Starts both shells ahead of an exchange that is likely. */
  prepare(): void {
    for (const side of SIDES) this.#shells[side].start().catch(() => undefined);
  }

  /** Runs one exchange. It is retried briefly if another git command holds a lock. */
  async run(): Promise<void> {
    const { folder, host, workspace } = this.#options;
    const exchange = async (): Promise<void> => {
      this.#submodules = 0;
      // The progress is loaded again, since another process may have exchanged meanwhile.
      const visit = this.#visit(this.state.views, workspace, this.state.load());
      this.state.save(await visit.finally(() => handBack(host.common, host.common)));
    };
    this.prepare();
    for (const delayMs of [...RETRY_DELAYS_MS, undefined]) {
      try {
        return await withLock(path.join(folder, 'exchange'), exchange, { activity: 'exchanging git', isQuiet: true });
      } catch (error) {
        const mayPass = hasCode(error, 'git-failed') && /\.lock|cannot lock|meanwhile/.test(messageOf(error));
        if (delayMs === undefined || !mayPass) throw error;
        await sleep(delayMs);
      }
    }
  }

  close(): void {
    for (const side of SIDES) this.#shells[side].close();
  }

  async #visit(views: Views, there: Location, before: Seen | undefined): Promise<Seen> {
    // Stamped before the snapshot, so that a change during the exchange causes another exchange.
    const stamps = this.state.stamp(views);
    const isUnchanged = before && SIDES.every((side) => stamps[side] && stamps[side].digest === before.stamps[side]);
    const reliable: Seen['stamps'] = {};
    for (const side of SIDES) if (stamps[side]?.isReliable) reliable[side] = stamps[side].digest;
    const { operations, inner } = isUnchanged ? before : await this.#exchange(views.host, there, reliable);
    // Counted before any is visited, since a first exchange of so many takes minutes.
    if ((this.#submodules += inner.length) > SUBMODULE_LIMIT) {
      const fix = 'Remove those that you do not need with `git submodule deinit`, or use --git shared.';
      throw new Failure('too-many-submodules', `More than ${SUBMODULE_LIMIT} submodules are checked out.`, { fix });
    }
    const seen: Seen = { stamps: reliable, operations, inner: [] };
    for (const { gitDir, workTree } of inner) {
      const one = { gitDir, workTree };
      const earlier = before?.inner.find((other) => other.gitDir === gitDir && other.workTree === workTree)?.seen;
      seen.inner.push({ ...one, seen: await this.#visit(innerViews(one, views), locationOf(one, there), earlier) });
    }
    return seen;
  }

  async #exchange(
    here: Location,
    there: Location,
    stamps: Seen['stamps'],
  ): Promise<{ operations: Operation[]; inner: InnerRepo[] }> {
    const { seed, onKept, host } = this.#options;
    const pair = this.#pairAt(here, there);
    const folder = here.workTree ?? here.gitDir;
    const where = here === host ? '' : `In ${shown(folder)}: `;
    const ends = await exchangeRepository(pair, stamps, {
      seed,
      onKept: (lines) => onKept(lines.map((line) => where + line)),
    });
    const operations = SIDES.flatMap((side) => {
      const what = ends[side].operation;
      return what ? { what, side, folder } : [];
    });
    const inner: InnerRepo[] = [];
    for (const one of await listInner(ends.host)) {
      const innerPair = this.#pairAt(locationOf(one, here), locationOf(one, there));
      if (await provideInner(one, innerPair, pair.host)) inner.push(one);
    }
    return { operations, inner };
  }

  #pairAt(here: Location, there: Location): Pair {
    const { folder, host } = this.#options;
    const key = JSON.stringify(here);
    const pair = this.#pairs.get(key) ?? {
      host: new Side(this.#shells.host, here),
      workspace: new Side(this.#shells.workspace, there),
      ledger: path.join(folder, 'ledgers', hexDigest(path.relative(host.gitDir, here.gitDir), 16)),
    };
    if (this.#pairs.size > SUBMODULE_LIMIT + 1) this.#pairs.clear();
    this.#pairs.set(key, pair);
    return pair;
  }
}
