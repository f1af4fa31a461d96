import type { Options } from 'yargs';
import {
  BRIDGED_COMMANDS,
  type Command,
  COMMANDS,
  DEFAULT_COMMAND,
  HOST_COMMANDS,
  UNBRIDGED_COMMANDS,
} from './commands.ts';
import { COMMAND_OPTIONS, SETTINGS } from './options.ts';

const CODEX_COMMANDS = [...HOST_COMMANDS, ...BRIDGED_COMMANDS, ...UNBRIDGED_COMMANDS];
const ALL_OPTIONS: Record<string, Options> = { ...SETTINGS, ...COMMAND_OPTIONS };

export interface Split {
  command: Command;
  workspace: string | undefined;
  own: string[];
  forwarded: string[];
}

/** Takes out what yargs cannot: a workspace before the command's name, and the words that are Codex's. */
export function splitCommandLine(argv: string[]): Split {
  const dashes = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const split: Split = { command: DEFAULT_COMMAND, workspace: undefined, own: [], forwarded: argv.slice(dashes + 1) };
  const words = argv.slice(0, dashes);
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const command = COMMANDS.get(word);
    if (word.startsWith('-')) split.own.push(word, ...words.splice(0, takesValue(word) ? 1 : 0));
    else if (command) return { ...split, command, own: [...split.own, ...words] };
    else if (CODEX_COMMANDS.includes(word)) return { ...split, forwarded: [word, ...words, ...argv.slice(dashes)] };
    else if (split.workspace === undefined) split.workspace = word;
    else split.own.push(word);
  }
  // `-- resume` and `-- exec` are Codex's spelling of our own commands.
  const [first = '', ...others] = split.forwarded;
  const command = COMMANDS.get(first);
  return command ? { ...split, command, own: [...split.own, ...others], forwarded: [] } : split;
}

function takesValue(word: string): boolean {
  return Object.entries(ALL_OPTIONS).some(
    ([name, { requiresArg, alias }]) => requiresArg && (word === `--${name}` || word === `-${String(alias)}`),
  );
}
