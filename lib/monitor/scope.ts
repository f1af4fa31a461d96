import path from 'node:path';
import picomatch from 'picomatch';
import { OWN_PREFIX } from '../system/no-links.ts';
import type { Globs } from './plan.ts';

/** Hidden files, dependencies, and what editors and downloads write on the way to the real file. */
const CLUTTER = /^(\..*|node_modules|__pycache__|Thumbs\.db|#.*#|~\$.*|.*(~|\.(tmp|part|partial|crdownload|swp)))$/is;

type Test = (file: string) => boolean;

/** Decides which paths below the folder are watched. */
export class WatchScope {
  readonly #isWanted: Test;
  readonly #isIgnored: Test;
  readonly #isAskedFor: Test;
  readonly #ownFiles: string[];

  constructor({ patterns, ignores }: Globs, ownFiles: string[] = []) {
    this.#isWanted = patterns.length > 0 ? matcher(patterns.flatMap(anchored)) : () => true;
    this.#isIgnored = matcher(ignores.flatMap(anchored));
    // Clutter is watched after all if a pattern names it, as `.github/**` and `*.tmp` do.
    this.#isAskedFor = matcher(patterns.flatMap((glob) => glob.split('/')).filter((part) => CLUTTER.test(part)));
    this.#ownFiles = ownFiles;
  }

  /** Whether a file or folder is left out, with all that is below it. */
  skips(entry: string): boolean {
    const isClutter = (name: string): boolean =>
      CLUTTER.test(name) && (name.startsWith(OWN_PREFIX) || !this.#isAskedFor(name));
    return entry.split('/').some(isClutter) || this.#isIgnored(entry);
  }

  includes(file: string): boolean {
    return !this.skips(file) && this.#isWanted(file) && !this.#ownFiles.includes(file);
  }
}

/** As in .gitignore: a glob with no slash holds at any depth, and a folder stands for all that is in it. */
function anchored(glob: string): string[] {
  const bare = glob.replace(/\/+$/, '');
  const rooted = bare.includes('/') ? path.posix.join('.', bare) : `**/${bare}`;
  return [rooted, `${rooted}/**`];
}

function matcher(globs: string[]): Test {
  if (globs.length === 0) return () => false;
  const normalized = globs.map((glob) => glob.normalize());
  const matches = picomatch(normalized, { dot: true, nocase: true });
  // No wildcard matches a line break.
  return (file) => matches(file.normalize().replaceAll(/[\n\r\u2028\u2029]/g, ' '));
}
