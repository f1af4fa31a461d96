import * as fs from 'node:fs';
import path from 'node:path';
import { hasCode, messageOf } from '../../system/errors.ts';
import { statsOf as statsOnDisk } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { closing, draftName, IS_LINUX, isGone, MACOS_NOFOLLOW_ANY } from '../../system/no-links.ts';
import { onDisk, type RawPath } from '../../system/raw-path.ts';

// Reads and writes in folders that the workspace can change at the same moment. No link in a path is followed.

const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY, X_OK } = fs.constants;
const LINUX_O_PATH = 0o10000000;
const FILE_LIMIT_BYTES = 4 * 2 ** 20;

/** What a folder holds under one name. */
export interface FolderEntry {
  /** `other` is what cannot be read: a pipe, or a file that is closed to us or past the limit. */
  type: 'file' | 'link' | 'folder' | 'other';
  /** A file's bytes or a link's target, with a character for each byte. For other types, a mark of identity. */
  content: string;
  mode: number;
  changedAt: number;
}

export type EntryContent = Omit<FolderEntry, 'changedAt'>;

export function rawStatsOf(file: RawPath): fs.Stats | undefined {
  return statsOnDisk(onDisk(file));
}

export function readEntry(file: RawPath): FolderEntry | undefined {
  if (!rawStatsOf(file)) return undefined;
  try {
    return inFolder(path.dirname(file), (held) => readHeld(onDisk(`${held}/${path.basename(file)}`)));
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

/** A folder's entries, with the status of the very folder that was listed. Undefined if nobody can enter the folder. */
export function listEntries(folder: RawPath): { stats: fs.Stats; entries: fs.Dirent[] } | undefined {
  try {
    return inFolder(folder, (held, descriptor) => {
      const stats = fs.fstatSync(descriptor);
      if (!ifPossible(() => (fs.accessSync(onDisk(held), X_OK), true))) return undefined;
      const list = (): fs.Dirent[] => fs.readdirSync(onDisk(held), { encoding: 'latin1', withFileTypes: true });
      return { stats, entries: withAccess(held, list) };
    });
  } catch (error) {
    if (isGone(error) || (hasCode(error, 'EACCES') && !rawStatsOf(`${folder}/.`))) return undefined;
    throw error;
  }
}

/** Puts a file or link in place in one step. */
export function writeEntry(file: RawPath, { type, content, mode }: EntryContent): void {
  change(file, (place, held) => {
    const draft = onDisk(`${held}/${draftName()}`);
    try {
      if (type === 'link') fs.symlinkSync(onDisk(content), draft);
      else writeDraft(draft, Buffer.from(content, 'latin1'), mode, fs.statSync(onDisk(held)));
      fs.renameSync(draft, place);
    } finally {
      ifPossible(() => fs.unlinkSync(draft));
    }
  });
}

export function removeEntry(file: RawPath): void {
  change(file, (place) => fs.unlinkSync(place));
}

export function moveEntry(from: RawPath, to: RawPath): void {
  change(from, (source) => change(to, (destination) => fs.renameSync(source, destination)));
}

function change(file: RawPath, work: (place: string | Buffer, held: RawPath) => void): void {
  inFolder(path.dirname(file), (held) => withAccess(held, () => work(onDisk(`${held}/${path.basename(file)}`), held)));
}

/** Node has no `openat`. `held` is a path that keeps naming the open folder, whatever is renamed meanwhile. */
function inFolder<Result>(folder: RawPath, work: (held: RawPath, descriptor: number) => Result): Result {
  const descriptor = IS_LINUX ? openOnLinux(folder) : fs.openSync(onDisk(folder), O_DIRECTORY | MACOS_NOFOLLOW_ANY);
  return closing(descriptor, () => {
    if (IS_LINUX) return work(`/proc/self/fd/${descriptor}`, descriptor);
    const { dev, ino } = fs.fstatSync(descriptor, { bigint: true });
    return work(rawStatsOf(`/.vol/${dev}/${ino}`) ? `/.vol/${dev}/${ino}` : folder, descriptor);
  });
}

function openOnLinux(folder: RawPath): number {
  const open = (name: RawPath): number => fs.openSync(onDisk(name), LINUX_O_PATH | O_DIRECTORY | O_NOFOLLOW);
  const direct = open(folder);
  if (ifPossible(() => fs.readlinkSync(`/proc/self/fd/${direct}`, 'latin1')) === folder) return direct;
  fs.closeSync(direct);
  // The name differs after a link, but also where case is ignored. Opening each part in turn tells which.
  const names = folder.split('/').filter(Boolean);
  return names.reduce((parent, name) => closing(parent, () => open(`/proc/self/fd/${parent}/${name}`)), open('/'));
}

/** A workspace that has our user id can take our permissions away, and we can take them back for a moment. */
function withAccess<Result>(held: RawPath, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const { mode, uid } = fs.statSync(onDisk(held));
    if (!hasCode(error, 'EACCES') || uid !== process.getuid?.()) throw error;
    fs.chmodSync(onDisk(held), mode | 0o700);
    try {
      return work();
    } finally {
      fs.chmodSync(onDisk(held), mode);
    }
  }
}

function readHeld(file: string | Buffer): FolderEntry {
  const stats = fs.lstatSync(file);
  const known = { mode: stats.mode & 0o777, changedAt: stats.ctimeMs };
  if (stats.isSymbolicLink()) return { ...known, type: 'link', content: fs.readlinkSync(file, 'latin1') };
  if (stats.isDirectory()) return { ...known, type: 'folder', content: String(stats.ino) };
  const content = stats.isFile() ? ifPossible(() => readPlain(file)) : undefined;
  if (content !== undefined) return { ...known, type: 'file', content };
  return { ...known, type: 'other', content: `${stats.ino} ${stats.size} ${stats.ctimeMs}` };
}

function readPlain(file: string | Buffer): string | undefined {
  return closing(fs.openSync(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK), (descriptor) => {
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile() || stats.size > FILE_LIMIT_BYTES) return undefined;
    const bytes = Buffer.allocUnsafe(stats.size);
    return bytes.toString('latin1', 0, fs.readSync(descriptor, bytes));
  });
}

function writeDraft(draft: string | Buffer, bytes: Buffer, mode: number, folder: fs.Stats): void {
  closing(fs.openSync(draft, O_WRONLY | O_CREAT | O_EXCL, 0o600), (descriptor) => {
    fs.writeFileSync(descriptor, bytes);
    fs.fchmodSync(descriptor, mode);
    // Where we are root, the workspace's user must still be able to use the file.
    if (process.getuid?.() === 0) ifPossible(() => fs.fchownSync(descriptor, folder.uid, folder.gid));
  });
}

/** A system error's message without the call and the path, which may be one in `/proc` that we made up. */
export function causeOf(error: unknown): string {
  return messageOf(error).replace(/,.*/s, '');
}
