import { existsSync } from 'node:fs';
import path from 'node:path';
import { Failure, messageOf } from '../system/errors.ts';
import { saving } from '../system/files.ts';
import { readStart, replaceFile } from '../system/no-links.ts';
import type { FileEvent } from './changes.ts';

const LIMIT_BYTES = 64 * 2 ** 20;

/** `--watch-state-file`: when each file was last handed to Codex, in seconds since 1970, by its path on the host. */
export function readStateFile(file: string): Record<string, number> {
  try {
    const text = existsSync(file) ? new TextDecoder().decode(readStart(file, LIMIT_BYTES)) : '';
    const times = JSON.parse(text.trim() || '{}') as object;
    if (times.constructor !== Object || Object.values(times).some((time) => typeof time !== 'number'))
      throw new Error('it is not a JSON object of paths and times');
    return times as Record<string, number>;
  } catch (cause) {
    throw new Failure('bad-state-file', `Cannot use ${file}: ${messageOf(cause)}.`, {
      fix: 'Mend or remove it, or leave out --watch-state-file: a monitor remembers without one.',
      cause,
    });
  }
}

export function updateStateFile(file: string, folder: string, events: FileEvent[]): void {
  const times = new Map(Object.entries(readStateFile(file)));
  for (const event of events) {
    if (event.oldFile !== undefined) times.delete(path.join(folder, event.oldFile));
    if (event.action === 'deleted') times.delete(path.join(folder, event.file));
    else times.set(path.join(folder, event.file), Date.now() / 1000);
  }
  saving(file, () => replaceFile(file, `${JSON.stringify(Object.fromEntries(times), undefined, 2)}\n`));
}
