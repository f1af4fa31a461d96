import { readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { withLock } from '../../store/lock.ts';
import { readRecord, type StoredFormat, writeStored } from '../../store/stored.ts';
import { digestOf } from '../../system/digest.ts';
import { Failure, hasCode } from '../../system/errors.ts';
import { fieldsOf } from '../../system/fields.ts';
import { listFolder, writeAtomically } from '../../system/files.ts';
import { realPath, statePath } from '../../system/paths.ts';
import { fromRaw, onDisk, type RawPath, shownRaw, toRaw } from '../../system/raw-path.ts';
import { acceptedAt, acceptEntry, acceptSettings, forgetAccepted, unaccepted } from './baseline.ts';
import { parseGitConfig, withoutSettings, withSettings } from './config-file.ts';
import { causeOf, type EntryContent, moveEntry, readEntry, removeEntry, writeEntry } from './entries.ts';
import { findingText, type GuardFinding } from './findings.ts';

/** One thing that was switched off. */
interface Item {
  file: RawPath;
  summary: string;
  /** `settings` were cut from a file. What is `moved` could not be copied, and `removed` is what the workspace deleted. */
  form: 'settings' | 'file' | 'link' | 'moved' | 'removed';
  mode: number;
  copy: RawPath;
}

/** What one inspection switched off. */
export interface QuarantineBatch {
  id: string;
  at: number;
  workspace: string;
  items: Item[];
}

const isText = (value: unknown): boolean => typeof value === 'string';
const RECORD = 'record.json';
const FORMAT: StoredFormat<QuarantineBatch> = {
  version: 1,
  isWhole: ({ id, at, workspace, items }) =>
    [id, workspace].every(isText) &&
    typeof at === 'number' &&
    Array.isArray(items) &&
    items.map(fieldsOf).every(({ file, summary, copy }) => [file, summary, copy].every(isText)),
  fix: 'Delete its folder.',
};

/** Keeps two sessions, or a session and a restore, from changing the same file at once. */
export function withQuarantineLock<Result>(work: () => Promise<Result>): Promise<Result> {
  return withLock(statePath('guard-v1', 'changes'), work, { isQuiet: true, timeoutMs: 60_000 });
}

/** The copies are stored before anything is changed. The same findings get the same id, so a loop adds nothing. */
export function switchOff(
  found: GuardFinding[],
  workspace: string,
): { batch?: QuarantineBatch; failed: Map<GuardFinding, unknown> } {
  const id = digestOf(
    found.map((finding) => [finding.file, copyOf(finding)]),
    8,
  );
  const folder = folderOf(id);
  const items = found.map((finding, index) => itemOf(finding, toRaw(path.join(folder, String(index + 1)))));
  const batch = { id, at: Date.now(), workspace, items };
  const isRepeat = readBatch(id) !== undefined;
  writeStored(path.join(folder, RECORD), FORMAT, batch);
  const failed = new Map<GuardFinding, unknown>();
  batch.items = found.flatMap((finding, index) => {
    const item = items[index] as Item;
    try {
      if (item.form !== 'moved') writeAtomically(fromRaw(item.copy), Buffer.from(copyOf(finding), 'latin1'));
      disarm(finding, item);
      return item;
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) failed.set(finding, error);
      return [];
    }
  });
  if (batch.items.length > 0) writeStored(path.join(folder, RECORD), FORMAT, batch);
  else if (!isRepeat) rmSync(folder, { recursive: true, force: true });
  return { batch: batch.items.length > 0 ? batch : undefined, failed };
}

export function listBatches(): QuarantineBatch[] {
  const batches = listFolder(statePath('quarantine-v1')).flatMap((folder) => readBatch(path.basename(folder)) ?? []);
  return batches.sort((a, b) => b.at - a.at);
}

/** Puts a batch back, and makes it the user's. */
export function restoreBatch(id: string): Promise<QuarantineBatch> {
  return withQuarantineLock(async () => {
    const batch = requireBatch(id);
    for (const [index, item] of batch.items.entries()) {
      try {
        restoreItem(item);
      } catch (cause) {
        writeStored(path.join(folderOf(id), RECORD), FORMAT, { ...batch, items: batch.items.slice(index) });
        throw new Failure('not-restored', `Cannot restore ${shownRaw(item.file)}: ${causeOf(cause)}`, {
          fix: `Check that its folder is no link and that you may write to it. The copy is ${shownRaw(item.copy)}.`,
          cause,
        });
      }
    }
    rmSync(folderOf(id), { recursive: true, force: true });
    return batch;
  });
}

export function discardBatch(id: string): void {
  rmSync(folderOf(requireBatch(id).id), { recursive: true, force: true });
}

function disarm({ file, entry, settings }: GuardFinding, item: Item): void {
  const accepted = acceptedAt(file);
  if (entry && settings) {
    // A value of the user's that the workspace replaced comes back.
    const keys = new Set(settings.added.map(({ key }) => key));
    const replaced = (accepted.settings ?? []).filter(({ key }) => keys.has(key));
    const lost = unaccepted(replaced, { settings: settings.risky });
    return writeEntry(file, { ...entry, content: withSettings(withoutSettings(entry.content, settings.added), lost) });
  }
  if (item.form === 'moved') moveAway(item);
  if (accepted.entry?.type === 'file' || accepted.entry?.type === 'link') writeEntry(file, accepted.entry);
  else if (entry && item.form !== 'moved') removeEntry(file);
}

/** An item that cannot be moved to the quarantine stays in its folder, under a name that git gives no meaning. */
function moveAway(item: Item): void {
  try {
    moveEntry(item.file, item.copy);
  } catch (error) {
    if (!hasCode(error, 'EXDEV', 'EACCES', 'ENOTEMPTY')) throw error;
    const name = `switched-off-${digestOf([item.copy, Date.now()], 8)}.sample`;
    item.copy = path.join(path.dirname(item.file), name);
    moveEntry(item.file, item.copy);
  }
}

function restoreItem({ file, form, mode, copy }: Item): void {
  const present = readEntry(file);
  if (form === 'removed' || form === 'moved') {
    if (present) removeEntry(file);
    if (form === 'moved') moveEntry(copy, file);
    const moved = readEntry(file);
    return moved?.type === 'other' ? acceptEntry(file, moved) : forgetAccepted(file);
  }
  const content = readFileSync(onDisk(copy), 'latin1');
  if (form !== 'settings') {
    const entry: EntryContent = { type: form, content, mode };
    acceptEntry(file, entry);
    return writeEntry(file, entry);
  }
  const settings = parseGitConfig(content);
  const text = present?.type === 'file' ? present.content : '';
  const before = acceptedAt(file);
  acceptSettings(file, [...(before.settings ?? []), ...settings]);
  writeEntry(file, {
    type: 'file',
    content: withSettings(text, settings),
    mode: present?.type === 'file' ? present.mode : mode,
  });
}

function itemOf(finding: GuardFinding, copy: RawPath): Item {
  const { file, entry, settings } = finding;
  const whole = entry?.type === 'file' || entry?.type === 'link' ? entry.type : 'moved';
  const form = settings ? 'settings' : entry ? whole : 'removed';
  // The baseline holds no bytes of a file past the size limit.
  const loss = acceptedAt(file).entry?.type === 'other' ? ' (there is no earlier copy to put back)' : '';
  return { file, summary: findingText(finding) + loss, form, mode: entry?.mode ?? 0, copy };
}

function copyOf({ entry, settings }: GuardFinding): string {
  return settings ? withSettings('', settings.added) : (entry?.content ?? '');
}

function requireBatch(id: string): QuarantineBatch {
  const batch = /^[\da-f]+$/.test(id) ? readBatch(id) : undefined;
  if (batch) return batch;
  throw new Failure('no-such-batch', `Nothing in the quarantine has the id ${id}.`, {
    fix: 'Run `codex-devpod quarantine` for the ids.',
  });
}

function readBatch(id: string): QuarantineBatch | undefined {
  const batch = readRecord(path.join(folderOf(id), RECORD), FORMAT);
  // The id names the folder that `discardBatch` removes.
  return batch !== 'damaged' && batch?.id === id ? batch : undefined;
}

function folderOf(id: string): string {
  return realPath(statePath('quarantine-v1', id));
}
