import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { hexDigest } from '../../system/digest.ts';
import { fromRaw, toRaw } from '../../system/raw-path.ts';
import { OPERATIONS, gitConfigValues } from '../paths.ts';
import type { Location } from './side.ts';

/** File times advance in ticks, so a second change within one would go unseen. Some disks count whole seconds. */
export const TICK_MS = 12;
const COARSE_TICK_MS = 2000;
const FOLDER_LIMIT = 50_000;

const OWN_FILES = ['HEAD', 'index', 'index.lock', 'config.worktree', 'info/sparse-checkout', 'reftable'];
const COMMON_FILES = [
  ...['HEAD', 'config', 'packed-refs', 'shallow', 'refs', 'logs/refs/stash', 'reftable'],
  ...['info/exclude', 'info/attributes', 'objects/info/alternates'],
];
const REF_FOLDERS = ['heads', 'tags', 'remotes', 'notes'];

export interface Stamp {
  /** Changes whenever anything that is exchanged changes. */
  digest: string;
  /** False if a file changed so recently that another change could leave the digest the same. */
  isReliable: boolean;
  /** How long ago the latest change was. */
  ageMs: number;
}

/** Detects changes to a repository from the times of a few files. It reads no git file that a workspace wrote. */
export class Stamper {
  /** Git replaces a ref by a rename, which changes the folder's time. Only a changed folder is listed again. */
  readonly #listings = new Map<string, { changedAt: number; folders: string[] }>();

  stamp({ gitDir, common, workTree }: Location): Stamp {
    const now = Date.now();
    const stamp = { digest: '', isReliable: true, ageMs: Infinity };
    const isSettled = ({ ctimeMs }: Stats): boolean =>
      Math.abs(now - ctimeMs) > (ctimeMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);
    const add = (file: string): Stats | undefined => {
      const stats = lstatSync(Buffer.from(file, 'latin1'), { throwIfNoEntry: false });
      stamp.digest += stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}\n` : '\n';
      if (stats && !isSettled(stats)) stamp.isReliable = false;
      if (stats && stats.ctimeMs < now + TICK_MS) stamp.ageMs = Math.min(stamp.ageMs, now - stats.ctimeMs);
      return stats;
    };
    const foldersIn = (folder: string): string[] => {
      const stats = add(folder);
      if (!stats?.isDirectory()) return [];
      const known = this.#listings.get(folder);
      if (known?.changedAt === stats.ctimeMs) return known.folders;
      const folders = readdirSync(Buffer.from(folder, 'latin1'), { withFileTypes: true, encoding: 'latin1' })
        .filter((entry) => entry.isDirectory())
        .map(({ name }) => `${folder}/${name}`);
      if (this.#listings.size > FOLDER_LIMIT) this.#listings.clear();
      if (isSettled(stats)) this.#listings.set(folder, { changedAt: stats.ctimeMs, folders });
      return folders;
    };
    const [own, shared] = [toRaw(gitDir), toRaw(common)];
    try {
      for (const name of [...OWN_FILES, ...OPERATIONS.keys()]) add(`${own}/${name}`);
      for (const name of COMMON_FILES) add(`${shared}/${name}`);
      for (const worktree of foldersIn(`${shared}/worktrees`)) add(`${worktree}/HEAD`);
      const folders = REF_FOLDERS.map((name) => `${shared}/refs/${name}`);
      for (const folder of folders) {
        if (folders.length > FOLDER_LIMIT) throw new RangeError('There are too many folders.');
        for (const below of foldersIn(folder)) folders.push(below);
      }
      const list = workTree && `${toRaw(workTree)}/.gitmodules`;
      if (list && add(list)?.isFile())
        for (const submodule of gitConfigValues('path', fromRaw(list))) add(toRaw(`${workTree}/${submodule}/.git`));
    } catch {
      // A repository that cannot be stamped is snapshotted every time.
      stamp.isReliable = false;
    }
    return { ...stamp, digest: hexDigest(stamp.digest, 32) };
  }
}
