import path from 'node:path';
import { hexDigest } from '../../system/digest.ts';
import { ancestors, homeFolder, hostPath } from '../../system/paths.ts';
import { folded, type RawPath, shownRaw, toRaw } from '../../system/raw-path.ts';
import { acceptedAt, acceptEntry, isSame } from './baseline.ts';
import type { Setting } from './config-file.ts';
import { Configs, expandHome } from './configs.ts';
import { causeOf, type FolderEntry, listEntries, rawStatsOf, readEntry } from './entries.ts';
import { Findings, type GuardScope, type RawCheckout } from './findings.ts';
import { examineHooks } from './hooks.ts';
import { leadsTo, pathIn, pointerIn, resolveLinks } from './pointers.ts';
import { canWrite, liesIn } from './reach.ts';

const TOOL_FILES = ['.devcontainer.json', '.vscode/tasks.json', '.vscode/settings.json', '.codex', '.devcontainer'];
const DEEPEST_TOOL_FILE = 2;
const MOST_TOOL_FILES = 500;

/** One pass over all that the host's git would take programs from. It changes nothing in the project. */
export class GitSurvey {
  readonly findings: Findings;
  readonly configs: Configs;
  /** What could not be examined, and why. */
  readonly gaps: string[] = [];
  readonly #scope: GuardScope;
  /** The folders that the workspace was given, and those above them. */
  readonly #enclosing: Set<RawPath>;
  #general: Setting[] = [];

  constructor(scope: GuardScope) {
    this.#scope = scope;
    this.#enclosing = new Set(scope.reach.places.flatMap(ancestors));
    this.findings = new Findings(scope);
    this.configs = new Configs(this.findings);
  }

  /** `marks` are the entries named `.git` or `HEAD` that the walk found. */
  *examine(marks: RawPath[]): Generator<void> {
    this.#general = this.configs.general();
    const own = [...this.#enclosing].map((folder) => path.join(folder, '.git'));
    for (const mark of new Set([...own, ...marks])) {
      const isHead = folded(path.basename(mark)) === 'head';
      yield* this.#noteGap(mark, isHead ? this.#examineHead(mark) : this.#examineDotGit(mark));
    }
    // In the home folder, `.codex` is Codex's own and changes all the time.
    for (const folder of this.#enclosing) {
      if (folder === toRaw(homeFolder()) || !this.findings.isWatched(folder)) continue;
      for (const name of TOOL_FILES) yield* this.#noteGap(folder, this.#examineToolFile(folder, name, 0));
    }
  }

  *#noteGap(place: RawPath, work: Generator<void>): Generator<void> {
    try {
      yield* work;
    } catch (error) {
      this.gaps.push(`${shownRaw(place)}: ${causeOf(error)}`);
    }
    yield;
  }

  *#examineDotGit(dotGit: RawPath): Generator<void> {
    const top = path.dirname(dotGit);
    const entry = readEntry(dotGit);
    const finding = { file: dotGit, kind: 'redirection', entry } as const;
    if (this.#hasLostItsPointer(dotGit, entry) && !this.findings.judge(finding)) return;
    const place = entry && this.findings.resolve(top, path.basename(dotGit));
    const real = place === undefined ? undefined : place === dotGit ? entry : readEntry(place);
    if (place === undefined || !real) return;
    if (real.type === 'folder') return yield* this.#examineRepository(place, top);
    const pointer = pointerIn(real);
    const gitDirectory = pointer === undefined ? undefined : this.findings.resolve(top, pointer);
    const isSafe = gitDirectory === undefined ? real.type === 'file' : this.#mayLeadTo(gitDirectory, dotGit);
    const needsVerdict = !isSafe || this.#scope.isNewGround(place);
    if (needsVerdict && !this.findings.judge({ ...finding, file: place, entry: real })) return;
    if (gitDirectory === undefined) return;
    // A worktree that was made in a folder which another workspace mounts has no record yet.
    const isOwnWorktree =
      this.#enclosing.has(top) && !liesIn([top], gitDirectory) && leadsTo(gitDirectory, 'gitdir', place);
    if (isOwnWorktree && this.findings.isWatched(place)) acceptEntry(place, real);
    yield* this.#examineRepository(gitDirectory, top);
  }

  /** Whether the user had a `.git` file here, for a repository that still exists, and something else is here now. */
  #hasLostItsPointer(dotGit: RawPath, entry: FolderEntry | undefined): boolean {
    const { reach } = this.#scope;
    if (!this.findings.isWatched(dotGit)) return false;
    const top = path.dirname(dotGit);
    const before = acceptedAt(dotGit).entry;
    const [was, is] = [before, entry].map((version) => {
      const pointer = pointerIn(version);
      return pointer === undefined ? undefined : resolveLinks(top, pointer, readEntry);
    });
    if (was === undefined || !rawStatsOf(was) || !rawStatsOf(top) || (entry && isSame(entry, before))) return false;
    if (this.#enclosing.has(top)) return true;
    if (is === undefined) return entry !== undefined;
    // With a git directory of its own, the workspace's git writes a submodule's pointer for that directory.
    const isRewritten = reach.hidden.length > 0 && !canWrite(reach, is) && (this.#isOwnModule(is) || !rawStatsOf(is));
    return is !== was && !isRewritten;
  }

  /** Whether a `.git` file may name this git directory. Another repository of the user's is not allowed. */
  #mayLeadTo(gitDirectory: RawPath, dotGit: RawPath): boolean {
    if (canWrite(this.#scope.reach, gitDirectory) || !rawStatsOf(gitDirectory)) return true;
    return this.#isOwnModule(gitDirectory) || leadsTo(gitDirectory, 'gitdir', dotGit);
  }

  #isOwnModule(gitDirectory: RawPath): boolean {
    return this.#scope.reach.hidden.some(
      (real) =>
        liesIn([real], gitDirectory) && /^(\/worktrees\/[^/]+)?\/modules\/./s.test(gitDirectory.slice(real.length)),
    );
  }

  /** Git takes any folder with these names in it for a repository: a bare one, a submodule's or a worktree's. */
  *#examineHead(head: RawPath): Generator<void> {
    const folder = path.dirname(head);
    const has = (name: string): boolean => rawStatsOf(path.join(folder, name)) !== undefined;
    if (path.basename(folder) === '.git' || !(has('commondir') || (has('objects') && has('refs')))) return;
    const entry = readEntry(head);
    if (!entry || entry.type === 'folder') return;
    // In a work tree's top, `config` and `hooks` may be the project's own files.
    if (has('.git') && !this.findings.judge({ file: head, kind: 'redirection', entry })) return;
    yield* this.#examineRepository(folder);
  }

  *#examineRepository(gitDirectory: RawPath, top?: RawPath): Generator<void> {
    const common = this.#commonOf(gitDirectory);
    const folders = [...new Set([gitDirectory, common])];
    const own = folders.flatMap((folder) =>
      ['config', 'config.worktree'].flatMap((name) => this.configs.read(folder, name)),
    );

    const named = valuesOf('core.worktree', own).flatMap((name) => this.findings.resolve(gitDirectory, name) ?? []);
    const main = common !== gitDirectory && path.basename(common) === '.git' ? path.dirname(common) : undefined;
    const checkouts = [...new Set([...(top === undefined ? [] : [top]), ...named])].map((place): RawCheckout => ({
      top: place,
      gitDirectory,
      common,
      main,
    }));
    for (const folder of folders) yield* examineHooks(this.findings, folder, 'hooks', checkouts[0]);
    const ownPaths = valuesOf('core.hookspath', own).map(expandHome);
    for (const name of new Set([...ownPaths, ...valuesOf('core.hookspath', this.#general).map(expandHome)])) {
      for (const checkout of checkouts) {
        // What a repository of the workspace's own making tracks is not the project's code.
        const isUsers = ownPaths.includes(name) || this.#enclosing.has(checkout.top);
        yield* examineHooks(this.findings, checkout.top, name, isUsers ? checkout : undefined);
      }
      // The hooks for a push run in the git directory.
      if (!path.isAbsolute(name) || checkouts.length === 0) yield* examineHooks(this.findings, gitDirectory, name);
    }
  }

  /** The file `commondir` names the folder that git takes the configuration and hooks from. */
  #commonOf(gitDirectory: RawPath): RawPath {
    const file = this.findings.resolve(gitDirectory, 'commondir');
    const entry = file === undefined ? undefined : readEntry(file);
    if (file === undefined || !entry || entry.type === 'folder') return gitDirectory;
    const name = pathIn(entry);
    const isInWorktrees = path.basename(path.dirname(gitDirectory)) === 'worktrees';
    const usual = isInWorktrees ? hostPath(gitDirectory, '../..') : gitDirectory;
    const common = name === undefined ? undefined : resolveLinks(gitDirectory, name, () => undefined);
    // A mounted folder that is itself in one named `worktrees` must not lead to a repository above it.
    const isUsual = common === usual && (this.findings.isWatched(usual) || !this.findings.isWatched(file));
    if (isUsual || common === gitDirectory) return common;
    if (!this.findings.judge({ file, kind: 'redirection', entry })) return gitDirectory;
    return this.findings.resolve(gitDirectory, name ?? '.') ?? gitDirectory;
  }

  *#examineToolFile(folder: RawPath, name: RawPath, depth: number): Generator<void> {
    const above = path.join(folder, path.dirname(name));
    const file = rawStatsOf(above)?.isSymbolicLink() ? above : path.join(folder, name);
    const entry = readEntry(file);
    if (entry && entry.type !== 'folder')
      this.findings.judge({ file, kind: 'tool', entry: { ...entry, content: hexDigest(entry.content) } });
    if (entry?.type !== 'folder' || depth >= DEEPEST_TOOL_FILE) return;
    const entries = listEntries(file)?.entries ?? [];
    if (entries.length > MOST_TOOL_FILES)
      this.gaps.push(`${shownRaw(file)}: it has more than ${MOST_TOOL_FILES} entries`);
    for (const inner of entries.slice(0, MOST_TOOL_FILES)) yield* this.#examineToolFile(file, inner.name, depth + 1);
    yield;
  }
}

function valuesOf(wanted: string, settings: Setting[]): RawPath[] {
  return [...new Set(settings.flatMap(({ key, value }) => (key === wanted && value ? value : [])))];
}
