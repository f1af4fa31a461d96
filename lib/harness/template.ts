import { Failure } from '../system/errors.ts';
import { shown } from '../system/printable.ts';

export interface TemplateFile {
  /** Relative, with `/` between its parts. */
  name: string;
  mode: number;
  bytes: Buffer;
}

/** A file that is not copied, and why. */
export interface LeftOut {
  name: string;
  reason: string;
}

export interface Template {
  /** The template's source, for messages: with its commit if it has one, and no password. */
  origin: string;
  files: TemplateFile[];
  leftOut: LeftOut[];
}

/** What a source lists before anything is read. */
export interface TemplateEntry {
  name: string;
  kind: 'file' | 'link' | 'submodule' | 'special file';
  size: number;
}

export const MOST_FILES = 5000;
const MOST_MEGABYTES = 100;
const MOST_LEVELS = 32;

/** Sorts a listing into what may be copied and what may not. It refuses one that is too large or ambiguous. */
export function vetEntries<Listed extends TemplateEntry>(entries: Listed[]): { taken: Listed[]; leftOut: LeftOut[] } {
  if (entries.length > MOST_FILES) throw templateTooLarge(`${MOST_FILES} files`);
  const taken: Listed[] = [];
  const leftOut: LeftOut[] = [];
  for (const entry of entries.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const reason = objectionTo(entry);
    if (reason) leftOut.push({ name: entry.name, reason });
    else taken.push(entry);
  }
  if (entries.reduce((sum, { size }) => sum + size, 0) > MOST_MEGABYTES * 1e6)
    throw templateTooLarge(`${MOST_MEGABYTES} MB`);
  expectDistinct(taken);
  expectNoRepository(taken);
  return { taken, leftOut };
}

export function templateTooLarge(limit: string): Failure {
  return new Failure('template-too-large', `The template has more than ${limit}.`, {
    fix: 'Name a folder or repository that holds only the template.',
  });
}

function objectionTo({ name, kind }: TemplateEntry): string | undefined {
  const parts = name.split('/');
  if (parts.length - 1 > MOST_LEVELS) throw templateTooLarge(`${MOST_LEVELS} levels of folders`);
  // The pattern includes the spellings that macOS and Windows disks take for `.git`.
  if (/(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])/.test(folded(name))) return "git's own files";
  if (parts.some((part) => ['', '.', '..'].includes(part))) return 'not a plain path';
  if (name.includes('\ufffd')) return 'its name is not UTF-8';
  return kind === 'file' ? undefined : `a ${kind}`;
}

function folded(name: string): string {
  return name
    .replaceAll(/\p{Cf}/gu, '')
    .normalize('NFC')
    .toLowerCase();
}

function expectDistinct(entries: TemplateEntry[]): void {
  const seen = new Map<string, string>();
  for (const { name } of entries) {
    const twin = seen.get(folded(name));
    if (twin !== undefined) {
      const message = `The template's ${shown(twin)} and ${shown(name)} are one file on some disks.`;
      throw new Failure('bad-template', message, { fix: 'Rename one of them in the template.' });
    }
    seen.set(folded(name), name);
  }
}

/** Git takes any folder with HEAD, objects and refs for a repository, and obeys the configuration in it. */
function expectNoRepository(entries: TemplateEntry[]): void {
  const paths = new Set(entries.flatMap(({ name }) => pathsTo(folded(name))));
  for (const head of paths) {
    if (!/(^|\/)head$/.test(head)) continue;
    const has = (name: string): boolean => paths.has(head.replace(/head$/, name));
    if (has('commondir') || (has('objects') && has('refs'))) {
      throw new Failure('bad-template', `The template holds a bare git repository, at ${shown(head)}.`, {
        fix: 'To import what is committed in it, add #HEAD to its path. Otherwise remove it from the template.',
      });
    }
  }
}

/** `a/b/c` gives `a`, `a/b` and `a/b/c`. */
export function pathsTo(name: string): string[] {
  return name.split('/').map((_part, index, parts) => parts.slice(0, index + 1).join('/'));
}
