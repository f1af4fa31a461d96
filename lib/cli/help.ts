import type { Option } from '../settings/option.ts';
import { GROUP_TITLES, settingsIn } from '../settings/table.ts';
import { COMMAND_OPTIONS } from './command-options.ts';
import { COMMAND_GROUPS, DEFAULT_COMMAND, FIRST_STEPS } from './commands.ts';
import { type Command, SETTING_OPTIONS, type Summary, typedName } from './command.ts';
import { emphasized } from './output.ts';

type Row = [term: string, meaning: string];

/** For a command with more settings than this, the specialists' groups shrink to their names. */
const MOST_DESCRIBED = 16;
const SPECIALIST_GROUPS = ['Codex', 'Managed container', 'Remory', 'Transcription'];
const WIDEST = 100;
/** A longer term gets a line to itself, and does not push the other meanings to the right. */
const LONGEST_TERM = 32;

export function helpText(command: Command, showsAll = false): string {
  const used = command.settings ?? [];
  const groups = GROUP_TITLES.map((title) => ({
    title,
    names: settingsIn(title).filter((name) => used.includes(name)),
  })).filter(({ names }) => names.length > 0);
  const isCrowded = !showsAll && used.length > MOST_DESCRIBED;
  const folded = groups.filter(({ title }) => isCrowded && SPECIALIST_GROUPS.includes(title));
  const sections: [string, Row[]][] = [
    ...commandSections(command),
    ['Options', (command.options ?? []).map((name) => optionRow(typedName(name), COMMAND_OPTIONS[name]))],
    ...groups
      .filter((group) => !folded.includes(group))
      .map(({ title, names }): [string, Row[]] => [
        `${title} settings`,
        names.map((name) => optionRow(name, SETTING_OPTIONS[name])),
      ]),
    [
      'More settings, which --help --all describes',
      folded.map(({ title, names }) => [title, names.map((name) => `--${name}`).join(', ')]),
    ],
  ];
  const terms = sections.flatMap(([, rows]) => rows.map(([term]) => term.length));
  const column = Math.max(0, ...terms.filter((length) => length <= LONGEST_TERM)) + 4;
  const paragraphs = [
    `${heading('Usage')} codex-devpod ${command.usage}`,
    wrapped(`${command.describe}. ${command.remark ?? ''}`),
    ...sections
      .filter(([, rows]) => rows.length > 0)
      .map(([title, rows]) => [heading(title), ...rows.map((row) => rowText(row, column))].join('\n')),
    wrapped(closingNote(command)),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

function commandSections(command: Command): [string, Row[]][] {
  const groups: Record<string, Summary[]> =
    command === DEFAULT_COMMAND
      ? { 'In a project': FIRST_STEPS, ...COMMAND_GROUPS }
      : { Commands: command.subcommands ?? [] };
  return Object.entries(groups).map(([title, listed]) => [
    title,
    listed.map(({ usage, describe }) => [usage, describe]),
  ]);
}

export function optionRow(name: string, { alias, placeholder, describe, choices }: Option): Row {
  const term = `${alias ? `-${alias}, ` : ''}--${name}${placeholder ? ` ${placeholder}` : ''}`;
  return [term, choices ? `${describe}: ${choices.join(', ')}` : describe];
}

function closingNote(command: Command): string {
  const sources =
    'A setting can also be a CODEX_DEVPOD_<NAME> variable, or a line in ~/.config/codex-devpod/config.toml.';
  const hasCommands = command === DEFAULT_COMMAND || command.subcommands;
  return [command.settings && sources, hasCommands && 'Each command has its own --help.'].filter(Boolean).join(' ');
}

function heading(title: string): string {
  return emphasized(`${title}:`);
}

function rowText([term, meaning]: Row, column: number): string {
  const lead = term.length <= LONGEST_TERM ? `  ${term}`.padEnd(column) : `  ${term}\n${' '.repeat(column)}`;
  return lead + wrapped(meaning, column);
}

/** Breaks at spaces, for text that starts at `column`. */
function wrapped(text: string, column = 0): string {
  const room = Math.max(20, Math.min(process.stdout.columns || WIDEST, WIDEST) - column);
  const lines = text.match(new RegExp(`\\S.{0,${room - 1}}(?= |$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => line.trimEnd()).join(`\n${' '.repeat(column)}`);
}
