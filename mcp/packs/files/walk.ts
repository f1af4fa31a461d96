import { addAbortSignal, PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { type WorkspacePath, workspacePath } from '../../../lib/system/paths.ts';
import fileSearch from '../../../remote-scripts/file-search.sh';
import { type FileEntry, parseEntries, type WorkspaceFiles } from '../../frame/workspace-files.ts';
import { folderPattern, type NamePattern } from './patterns.ts';

const MOST_RECORDS = 1_000_000;
const PATIENCE_MS = 120_000;
const NARROW = 'Name a smaller folder, a pattern, or more `skip_dirs`.';

export interface WalkScope {
  directory: string;
  skipped: string[];
  includesHidden: boolean;
  pattern: NamePattern;
  depth?: number;
}

/** A search's record of one entry, parsed only far enough to filter and sort it. */
export interface WalkRecord {
  name: string;
  modified: number;
  record: string;
}

/** One pass over a folder by remote-scripts/file-search.sh. Names are relative to that folder. */
export class Walk {
  readonly folder: WorkspacePath;
  /** Fields for the tool's result, which say so if part of the folder could not be read. */
  readonly caveat: Fields = {};
  readonly #files: WorkspaceFiles;
  readonly #scope: WalkScope;

  constructor(files: WorkspaceFiles, scope: WalkScope) {
    this.folder = files.pathOf(scope.directory);
    this.#files = files;
    this.#scope = scope;
  }

  /** The names of the matching files. The search ends once it has `most`. */
  async fileNames(most: number): Promise<string[]> {
    const names: string[] = [];
    await this.#each('file_names', '\0', {}, (record) => {
      if (this.#scope.pattern.matches(record.slice(2))) names.push(record.slice(2));
      return names.length < most;
    });
    return names.sort();
  }

  /** One page of the entries, sorted by name. Sizes and times are slow to get, so only that page gets them. */
  async page(
    start: number,
    end: number,
  ): Promise<{ count: number; entries: (Partial<FileEntry> & Pick<FileEntry, 'path'>)[] }> {
    let first: string[] = [];
    let last: string | undefined;
    let count = 0;
    const walked = this.#each('all_names', '\0', {}, (name) => {
      if (!this.#scope.pattern.matches(name.slice(2))) return true;
      count++;
      if ((last === undefined || name < last) && first.push(name) === 2 * end) {
        first = first.sort().slice(0, end);
        last = first.at(-1);
      }
      return true;
    });
    const wanted = walked.then(() => first.sort().slice(start, end));
    // The second script starts at once, so that it is ready when the walk ends.
    const input = new PassThrough();
    const script = { text: `${fileSearch}\ndescribe_names`, variables: { folder: this.folder } };
    const sent = wanted.then((names) => input.write(names.map((name) => `${name}\0`).join('')));
    const [names, described] = await Promise.all([
      wanted,
      text(this.#files.run(script, input)),
      sent.finally(() => input.end()),
    ]);
    const byPath = new Map(parseEntries(described, this.folder).map((entry) => [entry.path, entry]));
    const paths = names.map((name) => workspacePath(this.folder, name));
    return { count, entries: paths.map((path) => byPath.get(path) ?? { path }) };
  }

  async records(operation: 'described' | 'recent_files' | 'log_files', variables = {}): Promise<WalkRecord[]> {
    const found: WalkRecord[] = [];
    await this.#each(operation, '//\n', variables, (record) => {
      const [, modified, name = ''] = /^\w+ \d+ (-?\d+) \.\/([^]*)/.exec(record) ?? [];
      if (this.#scope.pattern.matches(name)) found.push({ name, modified: Number(modified), record });
      return true;
    });
    return found;
  }

  /** Parses the records fully, and keeps their order. */
  entries(records: WalkRecord[]): FileEntry[] {
    return records.flatMap(({ record }) => parseEntries(`${record}//\n`, this.folder));
  }

  /** Searches the files' text while `take` returns true. A count of 0 means that the file is binary. */
  matches(
    expression: string,
    mostBytes: number,
    take: (name: string, count: number, line: number, preview: string) => boolean,
  ): Promise<void> {
    return this.#each('matches', '//\n', { expression, most_bytes: String(mostBytes) }, (record) => {
      const [, name = '', count, line, preview = ''] = /^\.\/([^]*?)\/\/(\d+) (\d+) ([^]*)/.exec(record) ?? [];
      return !this.#scope.pattern.matches(name) || take(name, Number(count), Number(line), preview);
    });
  }

  async #each(operation: string, ending: string, more: object, take: (record: string) => boolean): Promise<void> {
    const { skipped, includesHidden, depth = 4096 } = this.#scope;
    const variables = {
      folder: this.folder,
      codex: this.#files.access.codex ?? '',
      glob: this.#scope.pattern.rough,
      skipped: skipped.map(folderPattern).join('\n'),
      hidden: String(includesHidden),
      depth: String(depth),
      ending: ending.replace('\0', '\\0'),
      ...more,
    };
    const deadline = AbortSignal.timeout(PATIENCE_MS);
    // The script stops when its input closes.
    const leash = new PassThrough();
    const script = { text: `${fileSearch}\nsearch ${operation}`, variables };
    const output = addAbortSignal(deadline, this.#files.run(script, leash));
    deadline.addEventListener('abort', () => leash.destroy());
    let [rest, count] = ['', 0];
    try {
      for await (const chunk of output.setEncoding('utf8') as AsyncIterable<string>) {
        const records = (rest + chunk).split(ending);
        rest = records.pop() ?? '';
        if ((count += records.length) > MOST_RECORDS) {
          throw new Failure('too-many-files', `${this.folder} holds more than a million entries.`, { fix: NARROW });
        }
        for (const record of records) {
          if (record.startsWith('!')) this.caveat.incomplete = record.slice(1, 500);
          else if (!take(record)) return;
        }
      }
    } catch (error) {
      if (!deadline.aborted) throw error;
      throw new Failure('search-timeout', `Searching ${this.folder} took over two minutes.`, { fix: NARROW });
    } finally {
      leash.destroy();
    }
  }
}

export function newestFirst(first: WalkRecord, second: WalkRecord): number {
  return second.modified - first.modified || (first.name < second.name ? -1 : 1);
}
