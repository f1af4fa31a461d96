import { ADDRESS_FORMS, RUNTIME_CHOICES } from '../runtimes/registry.ts';
import type { SessionSpec } from '../session/spec.ts';
import type { Completer, Option, Values } from '../settings/option.ts';
import type { ResolvedSettings } from '../settings/resolve.ts';
import { type SettingName, SETTINGS, type Settings } from '../settings/table.ts';
import { COMMAND_OPTIONS } from './command-options.ts';
import type { Scope } from './signals.ts';

/** A command line, checked and with its settings resolved. */
export interface CommandLine extends ResolvedSettings<Settings & Values<typeof COMMAND_OPTIONS>> {
  /** The words after the command's name. */
  operands: string[];
  /** The words after `--`. */
  rest: string[];
}

/** What a command is run with. */
export type Invocation = CommandLine & Scope;

/** Runs a command, and gives its exit status unless that is 0. */
export type CommandHandler = (invocation: Invocation) => Promise<number | void> | number | void;

/** How a command is listed in the help of its parent. */
export interface Summary {
  /** Its name, after that of its parent if it has one, and then its operands. */
  usage: string;
  describe: string;
}

/** A command's file exports this as `command`. The command refuses each option and setting that it does not name. */
export interface Definition {
  /** More text for the command's own help. */
  remark?: string;
  options?: (keyof typeof COMMAND_OPTIONS)[];
  settings?: SettingName[];
  /** Options that, when typed for this command, stand for one of its settings. */
  shortForms?: Partial<Record<SettingName, SettingName>>;
  /** Default: none. */
  mostOperands?: number;
  /** What a shell offers for each operand in turn. */
  completes?: Completer[];
  /** The words after `--` are the command's own. Otherwise they count as `--codex-arg`. */
  readsRest?: boolean;
  /** Codex's options may also stand before or after the command's name. They count as if they came after `--`. */
  takesCodexOptions?: boolean;
  /** One of these runs instead when its name is the next word. */
  subcommands?: Command[];
  /** When the next word is one of these, Codex's own command of the same name runs on the host. */
  codexSubcommands?: string[];
  /** The command runs even when the configured settings are faulty, with the typed ones alone. */
  toleratesBadSettings?: boolean;
  /** `--worktree` does not make a worktree that is missing. */
  onlyFindsWorktree?: boolean;
  run: CommandHandler;
}

export type Command = Summary & Definition;

/** The settings, with what the runtimes declare about two of them. */
export const SETTING_OPTIONS: Record<SettingName, Option> = {
  ...SETTINGS,
  workspace: { ...SETTINGS.workspace, describe: ['A folder', ...ADDRESS_FORMS].join(', ') },
  runtime: { ...SETTINGS.runtime, choices: RUNTIME_CHOICES },
};

/** Every command may mention an update. One that asks no question has done what --yes asks. */
const ALWAYS_TAKEN: SettingName[] = ['update-check', 'update-source', 'yes'];

/** The options and settings that a command takes, by name. */
export function optionsOf({ options = [], settings = [], shortForms = {} }: Command): Map<string, Option> {
  return new Map<string, Option>([
    ...options.map((name) => [typedName(name), COMMAND_OPTIONS[name]] as const),
    ...[...settings, ...ALWAYS_TAKEN].map((name) => [name, SETTING_OPTIONS[name]] as const),
    ...Object.entries(shortForms).map(([short, name]) => [short, SETTING_OPTIONS[name]] as const),
  ]);
}

export function typedName(name: keyof typeof COMMAND_OPTIONS): string {
  return (COMMAND_OPTIONS[name] as Option).typedAs ?? name;
}

/** The words that name a command: its usage, less the operands. */
export function namesOf({ usage }: Summary): string[] {
  return usage.split(' ').filter((word) => /^[a-z][a-z-]*$/.test(word));
}

/** A handler whose module is loaded only when it runs. */
export function lazily<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, CommandHandler>>,
  name: Name,
): CommandHandler {
  return async (invocation) => (await load())[name](invocation);
}

/** The session that a command line asks for. */
export function specOf({ options, typed, rest }: Omit<CommandLine, 'operands'>): SessionSpec {
  const withRest = (settings: Settings): Settings =>
    rest.length > 0 ? { ...settings, 'codex-arg': [...(settings['codex-arg'] ?? []), ...rest] } : settings;
  return { settings: withRest(options), typed: withRest(typed) };
}
