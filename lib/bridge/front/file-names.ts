import { lstatSync, mkdirSync, rmdirSync, unlinkSync, writeFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import path from 'node:path';
import { hasCode } from '../../system/errors.ts';

/** How many files are changed between two pauses, in which the bridge serves its clients. */
const BATCH = 100;
/** The TUI and git would read these as settings. Some file systems ignore case and invisible characters. */
const RESERVED = /^(\.\.?|\.git|\.codex)?$/i;

/** Whether a name from the workspace, which may be anything, is a plain path that stays inside the folder. */
export function isPlainName(name: string): boolean {
  return !/\p{Cc}/u.test(name) && !name.split('/').some((part) => RESERVED.test(part.replaceAll(/\p{Cf}/gu, '')));
}

/** A folder on the host with an empty file for each name. It holds no content, no link and nothing executable. */
export class FileNames {
  readonly #folder: string;
  #present: Set<string> | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Makes the folder show just these names. The last run's are kept until then, so a search works from the start. */
  async show(names: string[], signal: AbortSignal): Promise<void> {
    const present = (this.#present ??= await this.#read('', new Set()));
    const wanted = new Set(names);
    let count = 0;
    const change = async (list: string[], apply: (name: string) => void): Promise<void> => {
      for (const name of list) {
        if (++count % BATCH === 0) await yieldToEvents(undefined, { signal });
        try {
          apply(name);
        } catch (error) {
          // Another bridge was there first, or this file system cannot hold the name.
          if (!hasCode(error, 'ENOENT', 'EEXIST', 'ENOTEMPTY', 'ENOTDIR', 'ENAMETOOLONG', 'EILSEQ', 'EINVAL'))
            throw error;
        }
      }
    };
    await change(
      [...present].filter((name) => !wanted.has(name)),
      (name) => present.delete(name) && this.#remove(name),
    );
    await change(
      names.filter((name) => !present.has(name)),
      (name) => isPlainName(name) && present.add(name) && this.#add(name),
    );
  }

  async #read(folder: string, names: Set<string>): Promise<Set<string>> {
    for (const entry of await readdir(path.join(this.#folder, folder), { withFileTypes: true }).catch(() => [])) {
      const name = folder + entry.name;
      if (entry.isDirectory()) await this.#read(`${name}/`, names);
      else if (name !== '.git') names.add(name);
    }
    return names;
  }

  #add(name: string): void {
    const file = path.join(this.#folder, name);
    const create = (): void => writeFileSync(file, '', { flag: 'wx', mode: 0o600 });
    try {
      create();
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) throw error;
      mkdirSync(path.dirname(file), { recursive: true });
      create();
    }
  }

  #remove(name: string): void {
    // A file with content is the user's: /export saves here.
    if (lstatSync(path.join(this.#folder, name)).size > 0) return;
    unlinkSync(path.join(this.#folder, name));
    for (let parent = path.dirname(name); parent !== '.'; parent = path.dirname(parent)) {
      rmdirSync(path.join(this.#folder, parent));
    }
  }
}
