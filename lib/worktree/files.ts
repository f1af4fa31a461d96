import { isUtf8 } from 'node:buffer';
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { isBlob, isLfsPointer } from '../git/blobs.ts';
import { gitIn, outputOf, tryGit } from '../git/run.ts';
import { listFolder, peek, statsOf } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { linesOf } from './commits.ts';
import type { Worktree } from './repository.ts';
import { cloneOf, readingClone } from './submodules.ts';
import { joinBytes } from './tree.ts';
import path from 'node:path';

const COMPARED_BYTES = 64 * 2 ** 20;
const DEPTH_LIMIT = 20;
/** Ignored paths that only a tool writes. `dist` and `build` are not listed, as a person may write there too. */
const REMADE =
  /(^|\/)(node_modules|__pycache__|\.venv|venv|\.(next|nuxt|turbo|gradle|tox|cache|pw-browsers|\w+_cache)|[^/]+\.egg-info)\/$|(^|\/)\.husky\/_\/|\.(pyc|o|class|tsbuildinfo)$|(^|\/)(\.DS_Store|\.eslintcache)$/;
const STATUS = ['status', '--porcelain=v2', '--no-renames', '--untracked-files=normal', '--ignored=matching'];
/** Output is read as UTF-8, so a name that is not survives only in quotes. */
const QUOTED = ['-c', 'core.quotePath=true'];
const STAGED = ['diff-index', '--cached', '--name-only', '--ignore-submodules=none', 'HEAD', '--'];
/** A line of `git status`: the kind, then a tracked file's fields, then the path. */
const STATUS_LINE = /^([?!]|1(?: \S+){7}|u(?: \S+){9}) (.+)/gm;
/** Matches the fields of a file whose only change is unstaged content, and captures its staged blob. */
const ONLY_EDITED = /^1 \.M N\S+ \d+ (\d+) \1 \w+ (\w+)$/;
/** In the output of `ls-files --stage -v`, a submodule, or a file marked assume-unchanged or skip-worktree. */
const UNWATCHED = /^(?:\S 160000|[^HM\s] \d+) .*/gm;
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/** Paths relative to the worktree's top, by their git status. */
export interface LooseFiles {
  modified: string[];
  untracked: string[];
  ignored: string[];
  /** The absolute folders of the submodules that are checked out. */
  submodules: string[];
}

/** The files that are in no commit, also in submodules. A mere copy of the main checkout's file is left out. */
export async function looseFiles({ folder, admin }: Worktree, main: string): Promise<LooseFiles> {
  const found: LooseFiles = { modified: [], untracked: [], ignored: [], submodules: [] };
  await addCheckout(folder, '');
  return { ...found, modified: [...new Set(found.modified)] };

  /** `start` is a folder in which git finds the checkout's repository. */
  async function addCheckout(start: string, prefix: string): Promise<void> {
    const here = path.join(folder, prefix);
    const place = [`--work-tree=${here}`, ...QUOTED, '-c', 'status.relativePaths=false'];
    const guarded = await gitIn(start);
    const ask = async (...args: string[]): Promise<string> => outputOf(await guarded([...place, ...args]), start, args);
    const index = await ask('ls-files', '--full-name', '--stage', '-v');
    // Git would follow a submodule's `.git`, which may be right only in a container. Ignoring it hides what is staged.
    const hasSubmodules = /^\S 160000/m.test(index);
    const [status, staged] = await Promise.all([
      ask(...STATUS, `--ignore-submodules=${hasSubmodules ? 'all' : 'dirty'}`),
      hasSubmodules ? stagedFiles(start, place) : [],
    ]);
    for (const name of staged) found.modified.push(prefix + name);
    for (const [, fields = '', quoted = ''] of status.matchAll(STATUS_LINE)) {
      const file = unquote(quoted);
      const name = prefix + file.toString();
      const blob = ONLY_EDITED.exec(fields)?.[2];
      if (fields === '?') found.untracked.push(...[name].filter(isOnlyHere));
      else if (fields === '!') found.ignored.push(...[name].filter((one) => !isRemade(one) && isOnlyHere(one)));
      else if (!blob || !(await isLfsPointer(joinBytes(here, file), blob))) found.modified.push(name);
    }
    for (const line of index.match(UNWATCHED) ?? []) {
      const [, mode, id = '', quoted = ''] = /^\S (\d+) (\w+) \d\t(.+)/.exec(line) ?? [];
      const file = unquote(quoted);
      const [name, whole] = [prefix + file.toString(), joinBytes(here, file)];
      if (!statsOf(whole)) continue;
      if (mode === '160000') await addSubmodule(name, whole, id);
      else if (!(await isBlob(whole, id)) && !(await isLfsPointer(whole, id))) {
        // Git may convert the file's line endings.
        const asked = isUtf8(file) && (await tryGit(start, [...place, 'hash-object', '--', whole.toString()]));
        if (!asked || asked.stdout.trim() !== id) found.modified.push(name);
      }
    }
  }

  async function addSubmodule(name: string, whole: Buffer, commit: string): Promise<void> {
    if (!statsOf(whole)?.isDirectory()) return void found.modified.push(name);
    const checkout = path.join(folder, name);
    const clone = cloneOf(checkout, admin);
    if (!clone) {
      // Git does not look into the folder of a submodule that is not checked out.
      if (ifPossible(() => readdirSync(whole).length) !== 0) found.untracked.push(`${name}/`);
      return;
    }
    found.submodules.push(checkout);
    await readingClone(clone, async (view) => {
      const { stdout } = await tryGit(view, ['rev-parse', '--quiet', '--verify', 'HEAD']);
      if (stdout.trim() !== commit) found.modified.push(name);
      await addCheckout(view, `${name}/`);
    });
  }

  function isOnlyHere(name: string): boolean {
    return !isCopy(path.join(folder, name), path.join(main, name));
  }

  /** Cargo and other tools mark their output folders with CACHEDIR.TAG. */
  function isRemade(name: string): boolean {
    return REMADE.test(name) || existsSync(path.join(folder, name, 'CACHEDIR.TAG'));
  }
}

/** The files that are staged. This needs no work tree. Before the first commit, only `git status` lists them. */
export async function stagedFiles(start: string, place: string[]): Promise<string[]> {
  const { stdout } = await tryGit(start, [...place, ...QUOTED, ...STAGED]);
  return linesOf(stdout).map((line) => unquote(line).toString());
}

/** The bytes of a path that git may have put in quotes. */
function unquote(text: string): Buffer {
  const decode = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return Buffer.from(text.startsWith('"') ? text.slice(1, -1).replaceAll(/\\(\d{3}|.)/g, decode) : text, 'latin1');
}

function isCopy(file: string, original: string, depth = 0): boolean {
  const [stats, originalStats] = [file, original].map((one) => (existsSync(one) ? lstatSync(one) : undefined));
  if (stats?.isDirectory()) {
    if (!originalStats?.isDirectory() || depth === DEPTH_LIMIT) return false;
    const entries = listFolder(file);
    return (
      entries.length > 0 && entries.every((one) => isCopy(one, path.join(original, path.basename(one)), depth + 1))
    );
  }
  const bytes = stats?.isFile() && originalStats ? peek(file, COMPARED_BYTES) : undefined;
  return bytes !== undefined && peek(original, bytes.length)?.equals(bytes) === true;
}
