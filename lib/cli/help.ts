import { type Command, COMMANDS, DEFAULT_COMMAND } from './commands.ts';
import { COMMAND_OPTIONS, type Option, SETTINGS } from './options.ts';

export function helpText(command: Command): string {
  const own = (command.options ?? []).map((name) => optionRow(name, COMMAND_OPTIONS[name]));
  const commands = [...((command === DEFAULT_COMMAND ? COMMANDS : command.subcommands)?.values() ?? [])].map(
    ({ usage, describe }) => [usage, describe],
  );
  const settings = Object.entries(SETTINGS).map(([name, option]) => optionRow(name, option));
  return [
    `Usage: codex-devpod ${command.usage}\n\n${command.describe}.`,
    section('Commands', commands),
    section('Options', own),
    section('Settings, for every command', settings),
    'A setting can also be a CODEX_DEVPOD_<NAME> variable, or a line in ~/.config/codex-devpod/config.toml.\n',
  ]
    .filter(Boolean)
    .join('\n\n');
}

function optionRow(name: string, { alias, describe, choices }: Option): string[] {
  return [`${alias ? `-${alias}, ` : ''}--${name}`, choices ? `${describe}: ${choices.join(', ')}` : describe];
}

function section(title: string, rows: string[][]): string {
  const width = Math.max(...rows.map(([left = '']) => left.length));
  return rows.length === 0
    ? ''
    : [`${title}:`, ...rows.map(([left = '', right]) => `  ${left.padEnd(width)}  ${right}`)].join('\n');
}
