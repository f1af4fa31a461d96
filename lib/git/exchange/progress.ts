import path from 'node:path';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { type InnerRepo, locationOf } from './inner.ts';
import type { Location } from './side.ts';
import { type Stamp, Stamper } from './stamps.ts';

export const SIDES = ['host', 'workspace'] as const;
export type SideName = (typeof SIDES)[number];

/** A merge, rebase or the like that is under way. Until it ends, HEAD, its branch and the index are not exchanged. */
export interface Operation {
  what: string;
  side: SideName;
  /** The work tree on the host. */
  folder: string;
}

/** What the last exchange found in one repository and in the repositories inside it. */
export interface Seen {
  /** Each side's stamp, where it was reliable. */
  stamps: Partial<Record<SideName, string>>;
  operations: Operation[];
  inner: (InnerRepo & { seen: Seen })[];
}

/** Where the host can see each side of a repository. A workspace on another machine has no such place. */
export type Views = { host: Location; workspace: Location | undefined };

export type SideChanges = Record<SideName, boolean> & Pick<Stamp, 'digest' | 'ageMs'> & { hostDigest: string };

const FORMAT = { version: 1, isWhole: ({ inner }: { inner?: unknown }): boolean => Array.isArray(inner) };

/** Tells whether an exchange is due. It starts no process, so it can be asked around every command. */
export class ExchangeState {
  readonly views: Views;
  readonly #file: string;
  readonly #stamper = new Stamper();
  #seen: Seen | undefined;

  /** `mirror` is the workspace's git directory on the host. */
  constructor(folder: string, host: Location, mirror: string | undefined) {
    this.views = { host, workspace: mirror === undefined ? undefined : { gitDir: mirror, common: mirror } };
    this.#file = path.join(folder, 'seen.json');
    this.load();
  }

  load(): Seen | undefined {
    const read = readRecord<Seen>(this.#file, FORMAT);
    return (this.#seen = read === 'damaged' ? undefined : read);
  }

  save(seen: Seen): void {
    writeRecord(this.#file, FORMAT, (this.#seen = seen));
  }

  /** Marks a directory that no container has seen as exchanged. One with submodules still needs a first exchange. */
  acceptWorkspace(): void {
    const accept = (views: Views, { stamps, operations, inner }: Seen): Seen => ({
      stamps: { host: inner.length > 0 ? undefined : stamps.host, workspace: this.stamp(views).workspace?.digest },
      operations,
      inner: inner.map((one) => ({ ...one, seen: accept(innerViews(one, views), one.seen) })),
    });
    if (this.#seen) this.save(accept(this.views, this.#seen));
  }

  stamp(views: Views): Record<SideName, Stamp | undefined> {
    const { host, workspace } = views;
    return { host: this.#stamper.stamp(host), workspace: workspace && this.#stamper.stamp(workspace) };
  }

  /** Whether each side may have changed since the last exchange. */
  changes(): SideChanges {
    const found = { host: false, workspace: false, digest: '', hostDigest: '', ageMs: Infinity };
    const compare = (views: Views, seen: Seen | undefined): void => {
      const stamps = this.stamp(views);
      found.hostDigest += stamps.host?.digest;
      for (const side of SIDES) {
        const stamp = stamps[side];
        found[side] ||= !stamp || stamp.digest !== seen?.stamps[side];
        found.digest += stamp?.digest;
        found.ageMs = Math.min(found.ageMs, stamp?.ageMs ?? Infinity);
      }
      for (const inner of seen?.inner ?? []) compare(innerViews(inner, views), inner.seen);
    };
    compare(this.views, this.#seen);
    return found;
  }

  /** Whether the exchange that began with these changes may have written the workspace's work into the host's side. */
  mayHaveReachedHost(before: SideChanges): boolean {
    return this.changes().hostDigest !== before.hostDigest;
  }

  /** The operations that were under way at the last exchange. */
  operations(seen = this.#seen): Operation[] {
    return seen ? [...seen.operations, ...seen.inner.flatMap((inner) => this.operations(inner.seen))] : [];
  }
}

export function innerViews(inner: InnerRepo, { host, workspace }: Views): Views {
  return { host: locationOf(inner, host), workspace: workspace && locationOf(inner, workspace) };
}
