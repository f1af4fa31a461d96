import { rmSync } from 'node:fs';
import { readRecord, type StoredFormat, writeStored } from '../../store/stored.ts';
import { hexDigest } from '../../system/digest.ts';
import { fieldsOf } from '../../system/fields.ts';
import { statePath } from '../../system/paths.ts';
import type { RawPath } from '../../system/raw-path.ts';
import type { Assignment } from './config-file.ts';
import { holdsCredential } from './config-rules.ts';
import type { EntryContent } from './entries.ts';

// One record for each path, whichever workspace mounts it, so that all sessions agree on what is the user's.

/** What is the user's at one path. */
interface Accepted {
  entry?: EntryContent;
  /** A configuration file's risky settings. A credential is stored only as a digest. */
  settings?: Assignment[];
  /** The record could not be read. */
  isDamaged?: true;
}

const FORMAT: StoredFormat<Accepted> = {
  version: 1,
  isWhole: ({ entry, settings }) =>
    Array.isArray(settings) && entry === undefined
      ? settings.map(fieldsOf).every(({ key, value }) => typeof key === 'string' && typeof (value ?? '') === 'string')
      : typeof fieldsOf(entry).content === 'string' && settings === undefined,
  fix: 'Delete it.',
};

export function acceptedAt(file: RawPath): Accepted {
  const record = readRecord(recordOf(file), FORMAT) ?? {};
  return record === 'damaged' ? { isDamaged: true } : record;
}

export function acceptEntry(file: RawPath, { type, content, mode }: EntryContent): void {
  store(file, { entry: { type, content, mode } });
}

export function acceptSettings(file: RawPath, settings: Assignment[]): void {
  store(file, { settings: settings.map(asStored) });
}

export function forgetAccepted(file: RawPath): void {
  rmSync(recordOf(file), { force: true });
}

/** The settings among `found` that the record lacks. */
export function unaccepted<Found extends Assignment>(found: Found[], { settings = [] }: Accepted): Found[] {
  const known = new Set(settings.map(({ key, value }) => JSON.stringify([key, value])));
  return found.filter((setting) => {
    const { key, value } = asStored(setting);
    return !known.has(JSON.stringify([key, value]));
  });
}

/** Making a file executable switches a hook on, so that counts as a change. */
export function isSame(entry: EntryContent, other: EntryContent | undefined): boolean {
  if (entry.type !== other?.type || entry.content !== other.content) return false;
  return entry.type !== 'file' || (entry.mode & 0o111) === 0 || (other.mode & 0o111) !== 0;
}

function asStored(setting: Assignment): Assignment {
  const { key, value } = setting;
  if (!holdsCredential(setting)) return { key, value };
  return { key: hexDigest(key), value: hexDigest(value ?? '') };
}

function store(file: RawPath, accepted: Accepted): void {
  if (JSON.stringify(acceptedAt(file)) !== JSON.stringify(accepted)) writeStored(recordOf(file), FORMAT, accepted);
}

function recordOf(file: RawPath): string {
  return statePath('guard-v1', 'accepted', `${hexDigest(file, 32)}.json`);
}
