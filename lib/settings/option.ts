import { usageFailure } from '../system/errors.ts';
import { wholeNumber } from '../system/whole-number.ts';

/** Where a shell gets the values of an option or operand: a source that `lib/cli/completion` knows, or the values. */
export type Completer =
  | 'files'
  | 'folders'
  | 'workspaces'
  | 'worktrees'
  | 'closed-worktrees'
  | 'conversations'
  | 'packs'
  | 'tasks'
  | readonly string[];

export interface Option extends Traits {
  type: 'string' | 'number' | 'boolean';
  describe: string;
  /** The word that stands for the value in the help. */
  placeholder?: string;
  isList?: boolean;
  choices?: readonly string[];
  range?: readonly [least: number, most?: number];
}

interface Traits {
  alias?: string;
  /** The name that is typed, where that name means something else to other commands. */
  typedAs?: string;
  completes?: Completer;
  /** A test of the value, and the words for a value that passes. */
  form?: readonly [Pick<RegExp, 'test'>, example: string];
  /**
   * The value is a path on the host, and is made absolute. A relative path counts from the current folder, except:
   * - `personal`: in `config.toml` it counts from that file's folder.
   * - `trusted`: the same, and a variable may not hold one. The file runs on the host or confines the workspace, so no
   *   project may get to supply it.
   */
  path?: 'plain' | 'personal' | 'trusted';
  /** Matches the values of a path option that are names, and stay as they are. */
  names?: RegExp;
  /** A run keeps each setting of a session, unless it `refuses` the setting or `forgets` it after the first start. */
  run?: 'refuses' | 'forgets';
  /** A conversation `remembers` a typed value, or the printed `resume` command `repeats` it. */
  resume?: 'remembers' | 'repeats';
  /** Each item of the list grants a power, so an agent may not take over a trigger that has an item which it lacks. */
  grantsPower?: boolean;
}

export const text = (placeholder: string, describe: string, traits?: Traits) =>
  ({ type: 'string', placeholder, describe, ...traits }) as const;

export const list = (...details: Parameters<typeof text>) => ({ ...text(...details), isList: true }) as const;

export const choice = <const Value extends string>(name: string, describe: string, choices: Value[], traits?: Traits) =>
  ({ ...text(name, describe, traits), choices }) as const;

export const count = (describe: string, range: Option['range'], traits?: Traits & { placeholder?: string }) =>
  ({ type: 'number', placeholder: 'N', describe, range, ...traits }) as const;

export const flag = (describe: string, traits?: Traits) => ({ type: 'boolean', describe, ...traits }) as const;

type ValueOf<Declared extends Option> = Declared extends { choices: readonly (infer Choice)[] }
  ? Choice
  : Declared extends { isList: true }
    ? string[]
    : { string: string; number: number; boolean: boolean }[Declared['type']];

export type Values<Table extends Record<string, Option>> = { -readonly [Name in keyof Table]?: ValueOf<Table[Name]> };

/** Gives the value in the option's type, or throws. `source` says where it was written. */
export function checkedValue(value: unknown, option: Option, source: string): unknown {
  const items = (option.isList ? [value].flat() : [value]).map((item) => checkedItem(item, option, source));
  return option.isList ? items : items[0];
}

function checkedItem(item: unknown, { type, choices, range, form }: Option, source: string): unknown {
  if (range) return wholeNumber(String(item).trim(), source, ...range);
  const value = typeof item === 'number' ? String(item) : item;
  if (typeof value !== type || choices?.includes(value as string) === false) {
    const wanted = choices ? `one of ${choices.join(', ')}` : type === 'boolean' ? 'true or false' : 'text';
    throw usageFailure(`${source} must be ${wanted}.`, 'Correct it, or remove it.');
  }
  // `default` takes back a value that a managed container remembers.
  if (!form || value === 'default' || form[0].test(String(value))) return value;
  throw usageFailure(`${source} cannot be "${String(value)}".`, `Give ${form[1]}.`);
}
