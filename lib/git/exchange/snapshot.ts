import { Failure } from '../../system/errors.ts';
import { shownRaw } from '../../system/raw-path.ts';
import { OPERATIONS } from '../paths.ts';

/**
 * All that crosses, by key. A ref's full name gives its object, `HEAD` a branch's full name or a commit, `index` the
 * tree of what is staged, `stash ID` a message, `upstream BRANCH` a remote and a ref, and `sparse` a mode and patterns.
 */
export type Items = Map<string, string>;

export const HEAD = 'HEAD';
export const INDEX = 'index';
export const SPARSE = 'sparse';
export const STASH = 'stash ';
export const UPSTREAM = 'upstream ';

const OBJECT_ID = /^([\da-f]{40}|[\da-f]{64})$/;
/** The object, the name, and the target if the ref is symbolic. Only these kinds of ref cross. */
const REF_LINE = /^ref (?!0+ )([\da-f]{40}|[\da-f]{64}) (refs\/(?:heads|tags|remotes|notes)\/[^ ]+) ([^ ]*)$/;
/** Matches the names that `git check-ref-format` refuses. */
const UNFIT_REF = /[^!-~\x80-\xff]|[~^:?*[\\]|\.\.|@\{|\/[./]|\.lock(\/|$)|[./]$/;

/** One side's repository at one moment. Every name and id in it has been checked for its form. */
export interface Snapshot {
  items: Items;
  headTree?: string;
  /** The operation that is under way, such as `a rebase`. The snapshot then has no `index` item. */
  operation?: string;
  isIndexLocked: boolean;
  symbolicRefs: Map<string, string>;
  /** The branches that the repository's other worktrees have checked out, with their folders. */
  elsewhere: Map<string, string>;
  shallow: string[];
  hasLfs: boolean;
  config: Map<string, string[]>;
}

/** Reads the output of the script's `look`. */
export function parseSnapshot(text: string, side: string): Snapshot {
  const configAt = text.indexOf('\nconfig\n');
  const config = parseConfigListing(text.slice(configAt + '\nconfig\n'.length));
  const items: Items = new Map();
  const snapshot: Snapshot = {
    items,
    config,
    isIndexLocked: false,
    symbolicRefs: new Map(),
    elsewhere: new Map(),
    shallow: [],
    hasLfs: false,
  };
  const stashes: [string, string][] = [];
  const checkouts: [branch: string, folder: string][] = [];
  let folder = '';
  for (const line of text.slice(0, Math.max(configAt, 0)).split('\n')) {
    const ref = REF_LINE.exec(line);
    if (ref && isRefName(ref[2] ?? '')) {
      (ref[3] ? snapshot.symbolicRefs : items).set(ref[2] ?? '', ref[3] || (ref[1] ?? ''));
      continue;
    }
    const [kind = '', first = ''] = line.split(' ', 2);
    const rest = line.slice(kind.length + 1);
    const check = (isFit: boolean): void => {
      if (!isFit) throw unfit(side, line);
    };
    check(kind !== 'ref');
    if (kind === 'head') {
      check(isObjectId(rest) || (rest.startsWith('refs/heads/') && isRefName(rest)));
      items.set(HEAD, rest);
    } else if (kind === 'index') {
      check(isObjectId(rest));
      items.set(INDEX, rest);
    } else if (kind === 'stash') {
      check(isObjectId(first) && !rest.includes('\0'));
      stashes.push([STASH + first, rest.slice(first.length + 1)]);
    } else if (kind === 'sparse') {
      check(items.has(SPARSE) || rest === 'true' || rest === 'false');
      items.set(SPARSE, `${items.get(SPARSE) ?? ''}${rest}\n`);
    } else if (kind === 'shallow') {
      check(isObjectId(rest));
      snapshot.shallow.push(rest);
    } else if (kind === 'busy') {
      snapshot.operation = rest === 'unmerged' ? 'a conflict' : OPERATIONS.get(rest);
      snapshot.isIndexLocked = !snapshot.operation;
    } else if (kind === 'head-tree') snapshot.headTree = rest;
    else if (kind === 'worktree') folder = rest;
    else if (kind === 'branch') checkouts.push([rest, folder]);
    else if (kind === 'lfs') snapshot.hasLfs = true;
  }
  if (!items.has(HEAD)) throw unfit(side, 'no HEAD');
  for (const [key, message] of stashes.reverse()) items.set(key, message);
  snapshot.elsewhere = new Map(checkouts.filter(([branch]) => branch !== items.get(HEAD)));
  addUpstreams(snapshot);
  return snapshot;
}

/** Reads the output of `git config --null --list`. */
export function parseConfigListing(text: string): Map<string, string[]> {
  const config = new Map<string, string[]>();
  for (const [, key = '', value = 'true'] of text.matchAll(/([^\0\n]+)(?:\n([^\0]*))?\0/g)) {
    if (!config.has(key)) config.set(key, []);
    config.get(key)?.push(value);
  }
  return config;
}

function addUpstreams({ items, config }: Snapshot): void {
  for (const [key, remotes] of config) {
    const branch = /^branch\.(.+)\.remote$/.exec(key)?.[1];
    const merge = config.get(`branch.${branch}.merge`)?.at(-1);
    if (branch && merge && isRefName(`refs/heads/${branch}`))
      items.set(UPSTREAM + branch, `${remotes.at(-1)}\n${merge}`);
  }
}

function isObjectId(text: string): boolean {
  return OBJECT_ID.test(text) && /[^0]/.test(text);
}

export function isRefName(name: string): boolean {
  return name.startsWith('refs/') && !UNFIT_REF.test(name);
}

export function isRef(key: string): boolean {
  return key.startsWith('refs/');
}

/** The commit that is checked out. An unborn branch has none. */
export function headCommit(items: Items): string | undefined {
  const head = items.get(HEAD);
  return head !== undefined && isRef(head) ? items.get(head) : head;
}

/** The object that an item needs, if any. */
export function objectOf(key: string, value: string | undefined): string | undefined {
  if (value === undefined) return undefined;
  if (key.startsWith(STASH)) return key.slice(STASH.length);
  return isRef(key) || key === INDEX || (key === HEAD && !isRef(value)) ? value : undefined;
}

/** The stash items, oldest first. */
export function stashesIn(items: Iterable<[string, string | undefined]>): Items {
  const stashes: Items = new Map();
  for (const [key, message] of items) if (message !== undefined && key.startsWith(STASH)) stashes.set(key, message);
  return stashes;
}

export function remoteNames({ config }: Snapshot): string[] {
  return [...config.keys()].flatMap((key) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);
}

export function isPartialClone({ config }: Snapshot): boolean {
  return [...config.keys()].some((key) => /^(extensions\.partialclone|remote\..+\.promisor)$/.test(key));
}

function unfit(side: string, line: string): Failure {
  return new Failure('git-failed', `The repository in ${side} is damaged: ${shownRaw(line.slice(0, 200))}`, {
    fix: 'Correct the cause.',
  });
}

export function hashFunctionOf({ config }: Snapshot): string {
  return config.get('extensions.objectformat')?.at(-1) === 'sha256' ? 'sha256' : 'sha1';
}
