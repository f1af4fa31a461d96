import { existsSync } from 'node:fs';
import { SDK_OPTION } from '../codex/arguments.ts';
import { BRIDGED_COMMANDS, HOST_COMMANDS, UNBRIDGED_COMMANDS } from '../codex/commands.ts';
import { isAddress } from '../runtimes/registry.ts';
import type { Option } from '../settings/option.ts';
import { firstOperandIn, forCodex, takesCodexValue, type TypedOption } from './codex-options.ts';
import { COMMAND_OPTIONS } from './command-options.ts';
import { COMMANDS, DEFAULT_COMMAND, hostCommand, type ListedCommand, loadCommand } from './commands.ts';
import { type Command, namesOf, optionsOf, SETTING_OPTIONS } from './command.ts';

const CODEX_COMMANDS = [...HOST_COMMANDS, ...BRIDGED_COMMANDS, ...UNBRIDGED_COMMANDS];
const ON_HOST = [...HOST_COMMANDS, '-h', '--help', '-V', '--version'];
// A prompt may begin with a dash too, as a list does.
const OPTION = /^--?\w[\w-]*(=|$)|^-\S+$/;
/** Words with spaces between them, or a script that is written without any. */
const PROSE = /\S\s+\S|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const PATH = /^(\.{0,2}|~)\//;

const ALL_OPTIONS = Object.entries<Option>({ ...SETTING_OPTIONS, ...COMMAND_OPTIONS }).filter(
  ([, { typedAs }]) => !typedAs,
);

export interface Split {
  command: Command;
  workspace: string | undefined;
  /** Our options, with their values. */
  own: string[];
  operands: string[];
  forwarded: string[];
}

/** Leaves yargs only the options: a workspace may come before the command's name, and some words are Codex's. */
export async function splitCommandLine(argv: string[]): Promise<Split> {
  const split: Split = { command: DEFAULT_COMMAND, workspace: undefined, own: [], operands: [], forwarded: [] };
  const words = [...argv];
  const options: TypedOption[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const isOpen = split.command === DEFAULT_COMMAND;
    const command = nextCommands(split).find((next) => namesOf(next).at(-1) === word);
    if (word === '--') {
      const count = countForwarded(words, split);
      split.forwarded.push(...words.splice(0, count));
      if (!isOpen) options.push(['--']);
    } else if (OPTION.test(word)) options.push(withValue(word, words, split.command));
    else if (command) split.command = await loadCommand(command);
    else if (split.operands.length === 0 && split.command.codexSubcommands?.includes(word))
      [split.command, split.forwarded] = [DEFAULT_COMMAND, [...namesOf(split.command), word, ...words.splice(0)]];
    else if (isOpen && CODEX_COMMANDS.includes(word)) split.forwarded = [word, ...words.splice(0)];
    else if (isOpen && split.workspace === undefined) split.workspace = word;
    else split.operands.push(word);
  }
  sortOptions(options, split);
  const [first = ''] = split.forwarded;
  if (split.command === DEFAULT_COMMAND && ON_HOST.includes(first)) return { ...split, command: hostCommand(first) };
  return startsWithPrompt(split) ? { ...split, workspace: undefined, operands: [split.workspace] } : split;
}

/** How many of the words after `--` are Codex's. `-- exec` and `exec -- resume` are its spelling of our own commands. */
function countForwarded(words: string[], split: Split): number {
  if (split.command === DEFAULT_COMMAND)
    return ['resume', 'exec', 'review'].includes(words[0] ?? '') ? 0 : words.length;
  const at = split.command.takesCodexOptions ? firstOperandIn(words) : -1;
  return at >= 0 && nextCommands(split).some((next) => namesOf(next).at(-1) === words[at]) ? at : words.length;
}

/** Whether the TUI's one word is a prompt. A single word stays a workspace, so that a typing mistake starts no turn. */
function startsWithPrompt(split: Split): split is Split & { workspace: string } {
  const { command, workspace = '', operands, forwarded } = split;
  const isAlone = command === DEFAULT_COMMAND && operands.length === 0 && !CODEX_COMMANDS.includes(forwarded[0] ?? '');
  return isAlone && PROSE.test(workspace) && !PATH.test(workspace) && !isAddress(workspace) && !existsSync(workspace);
}

/** The commands that the next word can name. */
export function nextCommands({ command, operands }: Split): (ListedCommand | Command)[] {
  if (command === DEFAULT_COMMAND) return COMMANDS;
  return (operands.length === 0 && command.subcommands) || [];
}

/** Before a command's name, it is not yet known whether Codex's options are welcome. */
function withValue(option: string, following: string[], command: Command): TypedOption {
  const mayBeCodex = command === DEFAULT_COMMAND || command.takesCodexOptions;
  const hasValue = valueOption(option, command) ?? (mayBeCodex && takesCodexValue(option));
  return [option, hasValue ? following.shift() : undefined];
}

/** Gives each option to us or to Codex, now that the command is known. */
function sortOptions(options: TypedOption[], split: Split): void {
  const { command, own } = split;
  const codexWords: string[] = [];
  let isMeantForCodex = false;
  for (const [word, value] of options) {
    isMeantForCodex ||= word === '--' || word === SDK_OPTION;
    if (word === '--') continue;
    const codexWord = command.takesCodexOptions && forCodex([word, value], command, isMeantForCodex);
    if (codexWord) codexWords.push(codexWord);
    else if (value === undefined || (takesCodexValue(word) && !valueOption(word, command))) own.push(word);
    // A value may look like an option itself, as in `--codex-arg --oss`.
    else own.push(...(value.startsWith('-') ? [`${word}=${value}`] : [word, value]));
  }
  split.forwarded.unshift(...codexWords);
}

/** Every command's options, each with the meaning that it has for this command. */
export function knownOptions(command: Command): Map<string, Option> {
  return new Map([...ALL_OPTIONS, ...optionsOf(command)]);
}

/** The option that this word names, if it takes a value. */
export function valueOption(word: string, command: Command): Option | undefined {
  return [...knownOptions(command)].find(
    ([name, { type, alias }]) => type !== 'boolean' && (word === `--${name}` || word === `-${alias}`),
  )?.[1];
}
