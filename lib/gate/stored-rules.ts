import { statSync } from 'node:fs';
import path from 'node:path';
import { parseRule } from '../settings/host-rules.ts';
import { readStored, type StoredFormat, writeStored } from '../store/stored.ts';
import { statePath } from '../system/paths.ts';
import { folderKey, workspaceStateFolder } from '../workspace/memory.ts';

/**
 * `allow` and `deny` were typed by the user. `accepted` came from a question or from the project, so the user did not
 * choose the name, and it may lead only to a public address. `declined` are the project's suggestions that were not wanted.
 */
export const LISTS = ['deny', 'allow', 'accepted', 'declined'] as const;
export type RuleList = (typeof LISTS)[number];
export type StoredRules = Partial<Record<RuleList, string[]>>;

const FILE_NAME = 'network-rules.json';
const FORMAT: StoredFormat<StoredRules> = {
  version: 1,
  isWhole: (rules) =>
    LISTS.map((list) => rules[list] ?? []).every(
      (list) => Array.isArray(list) && list.every((rule) => typeof rule === 'string' && parseRule(rule)),
    ),
  fix: 'Correct it, or delete it and add your rules again with `codex-devpod network`.',
};

/** A project's rules also hold for its worktrees. With no folder, these are the rules for every project. */
export function rulesFile(folder: string | undefined): string {
  return folder === undefined ? statePath(FILE_NAME) : path.join(workspaceStateFolder(folderKey(folder)), FILE_NAME);
}

export function readRules(file: string): StoredRules {
  return readStored(file, FORMAT) ?? {};
}

/** Gives a function that reads the file again only when it has changed. */
export function followRules(file: string): () => StoredRules {
  let known: { stamp: string; rules: StoredRules } | undefined;
  return () => {
    const stats = statSync(file, { throwIfNoEntry: false });
    const stamp = `${stats?.ino} ${stats?.ctimeMs}`;
    if (known?.stamp !== stamp) known = { stamp, rules: readRules(file) };
    return known.rules;
  };
}

/** Moves rules to one list, or with no `list` removes them. */
export function storeRules(file: string, rules: string[], list: RuleList | undefined): void {
  const stored = readRules(file);
  const changed = LISTS.map((name): [RuleList, string[]] => [
    name,
    [...(stored[name] ?? []).filter((rule) => !rules.includes(rule)), ...(name === list ? new Set(rules) : [])],
  ]);
  writeStored(file, FORMAT, Object.fromEntries(changed));
}
