import { createHash } from 'node:crypto';
import { closeSync, mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Failure, hasCode } from '../../system/errors.ts';
import { readUpTo, saving } from '../../system/files.ts';
import { temporaryFolder } from '../../system/paths.ts';
import { toRaw } from '../../system/raw-path.ts';
import type { Side } from './side.ts';
import { headCommit, INDEX, isPartialClone, type Items, objectOf, type Snapshot } from './snapshot.ts';

const TRANSFER_LIMIT_BYTES = 32 * 2 ** 30;
/** As in `git fetch`, fewer objects than this are stored one by one, so that packs do not pile up. */
const UNPACK_LIMIT = 100;
const PACK_HEADER_BYTES = 12;
/** Zero-padded file modes are allowed, since old histories that are otherwise sound have them. */
const STRICT = '--strict=zeroPaddedFilemode=ignore';

/** One side of a repository, with its snapshot. */
export interface SideState extends Snapshot {
  side: Side;
}

/** How many more bytes may cross. */
export interface Allowance {
  bytes: number;
  exceeded(): Failure;
}

interface Route {
  from: SideState;
  to: SideState;
  /** Whether `to` checks each object, as `fetch.fsckObjects` does. */
  isChecked?: boolean;
  allowance?: Allowance;
}

export interface Transfer extends Route {
  /** The items whose objects are to cross, with the values that `to` needs. */
  wanted: Items;
  base: Items;
}

/** Sends `to` every object that the wanted items reach, and verifies that none is missing. No ref changes. */
export async function sendObjects(transfer: Transfer): Promise<void> {
  const { from, to, wanted, base } = transfer;
  if (wanted.size === 0) return;
  const present = objectsOf(to.items);
  const tree = wanted.get(INDEX);
  const commit = headCommit(from.items);
  // After a commit or a switch, the index is that commit's tree. Naming the commit spares a walk through every folder.
  const isHeadTree = tree !== undefined && tree === from.headTree && commit !== undefined;
  const wants = [...objectsOf(isHeadTree ? new Map([...wanted, [INDEX, commit]]) : wanted)].filter(
    (id) => !present.has(id),
  );
  if (wants.length > 0) {
    const near = (items: Items): string[] => {
      const tip = headCommit(items);
      const earlier = [...wanted.keys()].flatMap((key) => (key === INDEX ? [] : (objectOf(key, items.get(key)) ?? [])));
      return [...earlier, ...(tip ? [tip] : []), ...(tip && tree && !isHeadTree ? [`${tip}^{tree}`] : [])];
    };
    const haves = near(to.items);
    await sendThoroughly(transfer, { wants, haves, likely: near(base), index: tree }, [...present]);
  }
  if (isHeadTree && (await to.side.git(['rev-parse', '--verify', `${commit}^{tree}`])) !== tree) {
    throw new Failure('git-failed', `HEAD in ${from.side.shell.name} has changed meanwhile.`, { fix: 'Try again.' });
  }
  if (from.hasLfs && wants.length > 0) await sendLfsObjects(transfer);
}

/** Sends every object that `wants` reach and `haves` do not, and verifies that none is missing. */
export function sendReachable(route: Route, wants: string[], haves: string[]): Promise<void> {
  const request = { wants, haves, likely: [] };
  // A second try could build on the objects that the check has refused.
  return route.isChecked ? sendPack(route, request) : sendThoroughly(route, request, haves);
}

/** Sends a pack based on a few nearby objects. If that fails, it tries again with all that the receiver has. */
async function sendThoroughly(route: Route, request: PackRequest, present: string[]): Promise<void> {
  try {
    await sendPack(route, request);
  } catch (error) {
    if (!hasCode(error, 'git-failed')) throw error;
    await sendPack(route, { ...request, haves: present, likely: [], isThorough: true });
  }
}

interface PackRequest {
  wants: string[];
  /** `haves` are complete at the receiver. `likely` are the objects that it had at the last exchange. */
  haves: string[];
  likely: string[];
  /** Allows for a shallow or partial clone that has fetched more than the other side. */
  isThorough?: boolean;
  /** The tree that the receiver's index is about to get. */
  index?: string | undefined;
}

async function sendPack(route: Route, request: PackRequest): Promise<void> {
  const { from, to, isChecked } = route;
  const { wants, haves, likely, isThorough } = request;
  const lines = [
    ...(isThorough ? to.shallow.map((id) => `${id} --shallow \n`) : []),
    ...wants.map((id) => `${id}\n`),
    ...[...haves, ...likely].map((id) => `${id} ^\n`),
  ];
  // A commit that the receiver has must not become shallow there: git would then drop the history behind it.
  const newlyShallow = isThorough ? await missingIn(to.side, from.shallow) : [];
  const asShallow = newlyShallow.length > 0 ? [['try_shallow', ...newlyShallow]] : [];
  const isPartial = isPartialClone(to);
  const pack = ['pack', ...(isPartialClone(from) ? ['--missing=allow-any'] : [])];
  await withOutputOf(route, pack, lines.join(''), async (file) => {
    const header = readUpTo(file, PACK_HEADER_BYTES);
    const isSmall = header.length < PACK_HEADER_BYTES || header.readUInt32BE(8) < UNPACK_LIMIT;
    const store = isSmall && !isPartial ? ['unpack-objects', '-q'] : ['index-pack', '--stdin'];
    if (isChecked) store.push(isPartial ? '--fsck-objects' : STRICT);
    if (isPartial && isThorough) store.push('--promisor');
    await to.side.run([...asShallow, ['git', ...store]], { input: { file } });
  });
  const missing = isPartial ? ['--missing=allow-promisor'] : [];
  const walk = ['with_index', 'none', 'rev-list', '--objects', '--quiet', ...missing, '--stdin'];
  const input = [...wants, ...haves.map((id) => `^${id}`), ''].join('\n');
  const [staged, next] = [to.items.get(INDEX), request.index];
  const drafting = staged && next ? [['draft_index_meanwhile', staged, next]] : [];
  await to.side.run([...drafting, ...asShallow, walk, ...(asShallow.length > 0 ? [['keep_shallow']] : [])], { input });
}

async function missingIn(side: Side, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const listing = await side.git(['cat-file', '--batch-check'], `${ids.join('\n')}\n`);
  const missing = new Set(listing.match(/^\w+(?= missing$)/gm));
  return ids.filter((id) => missing.has(id));
}

/** Git LFS keeps a file's contents outside git's objects, under their SHA-256. The default is to send all. */
export async function sendLfsObjects(route: Route, wanted?: Set<string>): Promise<void> {
  const [from, to] = [route.from.side, route.to.side];
  const list = async (side: Side): Promise<string[]> => (await side.run([['list_lfs']])).match(/^[\da-f]{64}$/gm) ?? [];
  const [offered, present] = await Promise.all([list(from), list(to).then((ids) => new Set(ids))]);
  const fileOf = ({ location }: Side, id: string): string =>
    toRaw(`${location.common}/lfs/objects/${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`);
  for (const id of offered.filter((one) => !present.has(one) && (wanted?.has(one) ?? true))) {
    await withOutputOf(route, ['cat', fileOf(from, id)], '', async (file, digest) => {
      if (digest !== id) {
        throw new Failure('git-failed', `The Git LFS object ${id} in ${from.shell.name} is damaged.`, {
          fix: 'Run `git lfs fsck` there.',
        });
      }
      await to.run([['write_file', fileOf(to, id)]], { input: { file } });
    });
  }
}

/** Keeps a command's output in a file while `use` runs. */
async function withOutputOf(
  { from: { side }, allowance }: Route,
  command: string[],
  input: string,
  use: (file: string, sha256: string) => Promise<void>,
): Promise<void> {
  const folder = saving(path.join(temporaryFolder(), 'codex-devpod'), () =>
    mkdtempSync(path.join(temporaryFolder(), 'codex-devpod-')),
  );
  const file = path.join(folder, 'objects');
  const descriptor = openSync(file, 'w');
  const hash = createHash('sha256');
  let size = 0;
  const onOutput = (chunk: Buffer): void => {
    if ((size += chunk.length) > TRANSFER_LIMIT_BYTES) {
      const problem = `More than ${TRANSFER_LIMIT_BYTES / 2 ** 30} GiB would cross from ${side.shell.name} at once.`;
      throw new Failure('too-much-output', problem, { fix: 'Take the large files out of those commits.' });
    }
    if (allowance && (allowance.bytes -= chunk.length) < 0) throw allowance.exceeded();
    hash.update(chunk);
    saving(file, () => writeFileSync(descriptor, chunk));
  };
  try {
    await side.run([command], { input, onOutput });
    await use(file, hash.digest('hex'));
  } finally {
    closeSync(descriptor);
    rmSync(folder, { recursive: true, force: true });
  }
}

function objectsOf(items: Items): Set<string> {
  const ids = new Set<string>();
  for (const [key, value] of items) {
    const id = objectOf(key, value);
    if (id) ids.add(id);
  }
  return ids;
}
