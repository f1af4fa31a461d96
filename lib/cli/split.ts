import { existsSync } from 'node:fs';
import { isAddress } from '../runtimes/registry.ts';
import { COMMAND_OPTIONS, type Option, SETTINGS } from '../settings/table.ts';
import {
  BRIDGED_COMMANDS,
  type Command,
  COMMANDS,
  DEFAULT_COMMAND,
  HOST_COMMANDS,
  UNBRIDGED_COMMANDS,
} from './commands.ts';
import { CODEX_MCP_COMMANDS, MCP_COMMAND } from './tools/commands.ts';

const CODEX_COMMANDS = [...HOST_COMMANDS, ...BRIDGED_COMMANDS, ...UNBRIDGED_COMMANDS];
// A prompt may begin with a dash too, as a list does.
const OPTION = /^--?\w[\w-]*(=|$)|^-\S+$/;
/** Words with spaces between them, or a script that is written without any. */
const PROSE = /\S\s+\S|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const PATH = /^(\.{0,2}|~)\//;
const ALL_OPTIONS: Record<string, Option> = { ...SETTINGS, ...COMMAND_OPTIONS };

export interface Split {
  command: Command;
  workspace: string | undefined;
  /** Our options, with their values. */
  own: string[];
  operands: string[];
  forwarded: string[];
}

/** Leaves yargs only the options: a workspace may come before the command's name, and some words are Codex's. */
export function splitCommandLine(argv: string[]): Split {
  const split: Split = { command: DEFAULT_COMMAND, workspace: undefined, own: [], operands: [], forwarded: [] };
  const words = [...argv];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const isOpen = split.command === DEFAULT_COMMAND;
    const command = nextCommands(split)?.get(word);
    if (word === '--') {
      // `-- resume` and `-- exec` are Codex's spelling of our own commands.
      if (!isOpen || !['resume', 'exec'].includes(words[0] ?? '')) split.forwarded = words.splice(0);
    } else if (OPTION.test(word)) split.own.push(...withValue(word, words));
    else if (command) split.command = command;
    else if (split.command === MCP_COMMAND && split.operands.length === 0 && CODEX_MCP_COMMANDS.includes(word))
      return { ...split, command: DEFAULT_COMMAND, forwarded: ['mcp', word, ...words] };
    else if (isOpen && CODEX_COMMANDS.includes(word)) split.forwarded = [word, ...words.splice(0)];
    else if (isOpen && split.workspace === undefined) split.workspace = word;
    else split.operands.push(word);
  }
  return startsWithPrompt(split) ? { ...split, workspace: undefined, operands: [split.workspace] } : split;
}

/** Whether the TUI's one word is a prompt. A single word stays a workspace, so that a typing mistake starts no turn. */
function startsWithPrompt(split: Split): split is Split & { workspace: string } {
  const { command, workspace = '', operands, forwarded } = split;
  const isAlone = command === DEFAULT_COMMAND && operands.length === 0 && !CODEX_COMMANDS.includes(forwarded[0] ?? '');
  return isAlone && PROSE.test(workspace) && !PATH.test(workspace) && !isAddress(workspace) && !existsSync(workspace);
}

/** The commands that the next word can name. */
export function nextCommands({ command, operands }: Split): Map<string, Command> | undefined {
  if (command === DEFAULT_COMMAND) return COMMANDS;
  return operands.length === 0 ? command.subcommands : undefined;
}

/** The settings and the command's own options, by name. */
export function optionsOf(command: Command): Map<string, Option> {
  const own = (command.options ?? []).map((name) => [name, COMMAND_OPTIONS[name]] as const);
  return new Map<string, Option>([...own, ...Object.entries(SETTINGS)]);
}

/** Joins an option to a value that looks like one itself, as in `--codex-arg --oss`. */
function withValue(option: string, following: string[]): string[] {
  const value = valueOption(option) ? following.shift() : undefined;
  if (value === undefined) return [option];
  return value.startsWith('-') ? [`${option}=${value}`] : [option, value];
}

/** The option that this word names, if it takes a value. */
export function valueOption(word: string): Option | undefined {
  return Object.entries(ALL_OPTIONS).find(
    ([name, { type, alias }]) => type === 'string' && (word === `--${name}` || word === `-${alias}`),
  )?.[1];
}
