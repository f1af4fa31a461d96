import path from 'node:path';
import { caller } from '../../system/caller.ts';
import { homeFolder } from '../../system/paths.ts';
import { type RawPath, toRaw } from '../../system/raw-path.ts';
import { parseGitConfig, type Setting } from './config-file.ts';
import { isHarmless } from './config-rules.ts';
import { readEntry, rawStatsOf } from './entries.ts';
import type { Findings } from './findings.ts';
import { leadsTo, resolveLinks } from './pointers.ts';

/** Git stops at this depth too. */
const DEEPEST_INCLUDE = 10;
/** An include counts whatever its condition, which may come true at any time. */
const INCLUDE = /^include(if\..*)?\.path$/s;

/** Reads git's configuration files once each, with what the user's settings include. */
export class Configs {
  /** All settings of each file that was read. */
  readonly files = new Map<RawPath, Setting[]>();
  readonly #inForce = new Map<RawPath, Setting[]>();
  readonly #findings: Findings;

  constructor(findings: Findings) {
    this.#findings = findings;
  }

  /** The settings of the user and the system, which hold for every repository. */
  general(): Setting[] {
    const { GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM = '/etc/gitconfig', XDG_CONFIG_HOME } = caller().env;
    const own = [`${homeFolder()}/.gitconfig`, `${XDG_CONFIG_HOME || `${homeFolder()}/.config`}/git/config`];
    return [GIT_CONFIG_SYSTEM, GIT_CONFIG_GLOBAL, ...own].flatMap((file) => (file ? this.read('/', toRaw(file)) : []));
  }

  /** The settings that stay in force once the workspace's are switched off. */
  read(folder: RawPath, name: RawPath, depth = 0): Setting[] {
    const file = this.#findings.resolve(folder, name);
    if (file === undefined || depth > DEEPEST_INCLUDE) return [];
    const own = this.#inForce.get(file) ?? this.#judge(file);
    this.#inForce.set(file, own);
    const includes = own.flatMap(({ key, value }) => (value && INCLUDE.test(key) ? expandHome(value) : []));
    if (includes.length === 0) return own;
    // Git counts an include from the folder that the file was named in, even if the file is a link.
    const base = this.#findings.resolve(folder, path.dirname(name)) ?? folder;
    return [...own, ...[...new Set(includes)].flatMap((included) => this.read(base, included, depth + 1))];
  }

  #judge(file: RawPath): Setting[] {
    const entry = readEntry(file);
    if (entry?.type === 'other') this.#findings.judge({ file, kind: 'settings', entry });
    if (entry?.type !== 'file') return [];
    const all = parseGitConfig(entry.content);
    this.files.set(file, all);
    const workTree = all.findLast((setting) => this.#namesOwnWorkTree(file, setting));
    const risky = all.filter((setting) => !isHarmless(setting) && setting !== workTree);
    const kept = this.#findings.judgeSettings(file, entry, risky);
    return workTree ? [...kept, workTree] : kept;
  }

  /** A submodule has `core.worktree`. Any other use could turn the user's git on files outside the project. */
  #namesOwnWorkTree(file: RawPath, { key, value }: Setting): boolean {
    if (key !== 'core.worktree' || !value || !/\/modules\/.+\/config(\.worktree)?$/s.test(file)) return false;
    const top = resolveLinks(path.dirname(file), value, () => undefined);
    if (top === undefined || /\/\.git(\/|$)/i.test(top)) return false;
    return this.#findings.isWatched(top) || !rawStatsOf(top) || leadsTo(top, '.git', path.dirname(file));
  }
}

export function expandHome(name: RawPath): RawPath {
  return name.replace(/^~(?=\/|$)/, () => toRaw(homeFolder()));
}
