import path from 'node:path';
import { escapePattern } from '../../system/escape-pattern.ts';
import { isWithin } from '../../system/paths.ts';

/** A path begins after a URL's scheme, or where no word or other path runs up to it. */
const START = String.raw`(?<=^|file://|[^\p{L}\p{N}_./~-])`;
/** A folder's name may be followed by a sentence's full stop, but not by more of a name. */
const END = String.raw`(?![\p{L}\p{N}_-]|\.[\p{L}\p{N}])`;
const LONGEST_BEFORE = 'file://'.length;
const LONGEST_AFTER = 3;
/** After these, a path is part of a URL or of a Markdown link, where a space must be encoded. */
const BEFORE_URL = /(file:\/\/|\]\()$/;
/** A text may be JSON, which a name with one of these would break. */
const NEEDS_ESCAPE = /["\\\p{Cc}]/u;

export type Pair = [from: string, to: string];

/** Rewrites the paths of one side of a mount into those of the other. */
export class PathMap {
  /** The deepest folder comes first. */
  readonly #pairs: Pair[];
  readonly #inText: Map<string, string>;
  readonly #pattern: RegExp;

  /** Of two pairs for one folder, the first counts. */
  constructor(pairs: Pair[], { leavesText = false } = {}) {
    this.#pairs = pairs.filter(([from]) => from !== '/').sort(([a], [b]) => b.length - a.length);
    const spellings = this.#pairs
      .filter(([, to]) => !leavesText && !NEEDS_ESCAPE.test(to) && to !== '/')
      .flatMap(([from, to]): Pair[] => [
        [from, to],
        [encodePath(from), to],
      ]);
    this.#inText = new Map(spellings.toReversed());
    const folders = [...this.#inText.keys()].sort((a, b) => b.length - a.length);
    const choices = folders.map(escapePattern).join('|');
    this.#pattern = new RegExp(`${START}(?:${choices || '(?!)'})${END}`, 'gu');
  }

  /** Undefined for a path that the other side does not have. */
  find(file: string): string | undefined {
    if (!file.startsWith('/')) return undefined;
    const pair = this.#pairs.find(([from]) => isWithin(from, path.posix.normalize(file)));
    return pair && path.posix.join(pair[1], path.posix.relative(pair[0], file));
  }

  path(file: string): string {
    return this.find(file) ?? file;
  }

  text(text: string): string {
    return this.#rewrite(text, 0, text.length).done;
  }

  /** Rewrites a text that comes in pieces. A piece's end is held back for as long as it may be the start of a path. */
  stream(): (piece: string, isLast?: boolean) => string {
    let [before, held] = ['', ''];
    return (piece, isLast = false) => {
      const text = before + held + piece;
      const { done, end } = this.#rewrite(
        text,
        before.length,
        isLast ? text.length : this.#doubtIn(text, before.length),
      );
      [before, held] = [text.slice(Math.max(0, end - LONGEST_BEFORE), end), text.slice(end)];
      return done;
    };
  }

  /** The offset of the first path that may be cut short by the end of the text. Else the text's length. */
  #doubtIn(text: string, start: number): number {
    for (let at = text.indexOf('/', start); at !== -1; at = text.indexOf('/', at + 1)) {
      for (const folder of this.#inText.keys()) {
        const isOpen = text.length - at < folder.length + LONGEST_AFTER;
        if (isOpen && folder.startsWith(text.slice(at, at + folder.length))) return at;
      }
    }
    return text.length;
  }

  /** Rewrites each folder that begins between `start` and `limit`. */
  #rewrite(text: string, start: number, limit: number): { done: string; end: number } {
    let [done, end] = ['', start];
    this.#pattern.lastIndex = start;
    for (const { 0: folder, index } of text.matchAll(this.#pattern)) {
      if (index >= limit) break;
      const other = this.#inText.get(folder) ?? folder;
      const isUrl = BEFORE_URL.test(text.slice(Math.max(0, index - LONGEST_BEFORE), index));
      done += text.slice(end, index) + (isUrl ? encodePath(other) : other);
      end = index + folder.length;
    }
    return { done: done + text.slice(end, Math.max(end, limit)), end: Math.max(end, limit) };
  }
}

export interface PathMaps {
  toHost: PathMap;
  toWorkspace: PathMap;
}

function encodePath(file: string): string {
  return encodeURI(file).replaceAll(/[#?()]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
}
