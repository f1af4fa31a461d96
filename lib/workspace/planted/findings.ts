import path from 'node:path';
import { type RawPath, shownRaw } from '../../system/raw-path.ts';
import { firstFew } from '../../system/wording.ts';
import { acceptedAt, acceptEntry, acceptSettings, forgetAccepted, isSame, unaccepted } from './baseline.ts';
import type { Setting } from './config-file.ts';
import { shownKey } from './config-rules.ts';
import { type EntryContent, type FolderEntry, readEntry } from './entries.ts';
import { resolveLinks } from './pointers.ts';
import { canWrite, liesIn, type Reach } from './reach.ts';

export interface RawCheckout {
  top: RawPath;
  gitDirectory: RawPath;
  /** The git directory that the checkout shares with other worktrees. */
  common: RawPath;
  /** The main checkout's top, for a linked worktree. */
  main?: RawPath;
}

/** Something that the host could run, and that the baseline lacks. */
export interface GuardFinding {
  file: RawPath;
  /** A `redirection` sends git to other files. A change to a `tool` file is only reported. */
  kind: 'settings' | 'hook' | 'redirection' | 'tool';
  /** Undefined if the file was removed. */
  entry: FolderEntry | undefined;
  /** For a configuration file: the settings that are not harmless, and the new ones among them. */
  settings?: { risky: Setting[]; added: Setting[] };
  /** Set if that checkout's git may track the file. */
  checkout?: RawCheckout;
}

export interface GuardScope {
  reach: Reach;
  /** Whether no workspace could write this path so far. What is there then goes into the baseline. */
  isNewGround(file: RawPath): boolean;
}

/** Compares files with the baseline, and collects those that differ. */
export class Findings {
  readonly found = new Map<RawPath, GuardFinding>();
  /** Files that were accepted as they are, because their record was damaged. */
  readonly renewed = new Set<RawPath>();
  readonly scope: GuardScope;

  constructor(scope: GuardScope) {
    this.scope = scope;
  }

  isWatched(file: RawPath): boolean {
    return canWrite(this.scope.reach, file) || this.scope.isNewGround(file);
  }

  /** Whether the entry is the user's. If not, it is collected. */
  judge(finding: GuardFinding): boolean {
    const { file, entry, checkout } = finding;
    if (!this.isWatched(file)) return true;
    const accepted = acceptedAt(keyOf(finding));
    if (entry && isSame(entry, accepted.entry)) return true;
    if (this.#isAdopted(file, accepted.isDamaged) || (entry && checkout && this.#isAsInMain(file, entry, checkout))) {
      accept(finding);
      return true;
    }
    // A file that is met twice is not excused by being tracked in only one of its roles.
    if (!checkout || !this.found.has(file)) this.found.set(keyOf(finding), finding);
    return false;
  }

  /** Gives the file's risky settings that are the user's, and collects the rest. */
  judgeSettings(file: RawPath, entry: FolderEntry, risky: Setting[]): Setting[] {
    if (risky.length === 0 || !this.isWatched(file)) return risky;
    const accepted = acceptedAt(file);
    if (this.#isAdopted(file, accepted.isDamaged)) {
      acceptSettings(file, risky);
      return risky;
    }
    const added = unaccepted(risky, accepted);
    if (added.length > 0) this.found.set(file, { file, kind: 'settings', entry, settings: { risky, added } });
    const isAdded = new Set(added);
    return risky.filter((setting) => !isAdded.has(setting));
  }

  /** Where a path leads through the user's links. Any other link is collected, and not followed. */
  resolve(folder: RawPath, name: RawPath, checkout?: RawCheckout): RawPath | undefined {
    return resolveLinks(folder, name, (file) => {
      const entry = readEntry(file);
      return entry && this.judge({ file, kind: 'redirection', entry, checkout }) ? entry : undefined;
    });
  }

  #isAdopted(file: RawPath, isDamaged = false): boolean {
    if (isDamaged) this.renewed.add(file);
    return isDamaged || this.scope.isNewGround(file);
  }

  /** Whether a worktree's file equals the main checkout's accepted one, as the hooks that Husky writes there do. */
  #isAsInMain(file: RawPath, entry: EntryContent, { top, main }: RawCheckout): boolean {
    if (main === undefined || !liesIn([top], file)) return false;
    const twin = path.join(main, path.relative(top, file));
    return isSame(entry, canWrite(this.scope.reach, twin) ? acceptedAt(twin).entry : readEntry(twin));
  }
}

/** Makes what was found the user's, exactly as it was read. */
export function accept(finding: GuardFinding): void {
  const { file, entry, settings } = finding;
  if (settings) acceptSettings(file, settings.risky);
  else if (entry && entry.type !== 'folder') acceptEntry(keyOf(finding), entry);
  else forgetAccepted(file);
}

/** A tool's file has a key of its own, so that accepting it without a question does not also accept it as git's. */
function keyOf({ file, kind }: GuardFinding): string {
  return kind === 'tool' ? `tool:${file}` : file;
}

const KEYS_SHOWN = 8;

/** One line about a finding, without any setting's value, which may be a secret. */
export function findingText({ file, kind, entry, settings }: GuardFinding): string {
  const keys = [...new Set(settings?.added.map(({ key }) => key))];
  const named = firstFew(keys.map(shownKey), KEYS_SHOWN).join(', ');
  const what = { settings: 'settings', hook: 'a hook', redirection: 'leads git elsewhere', tool: 'changed' }[kind];
  return `${shownRaw(file)}: ${named || (entry ? what : 'removed')}`;
}
