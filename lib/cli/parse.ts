// yargs' parser alone: the rest of it takes 30 ms to load, which is a tenth of a whole turn.
import parser from 'yargs-parser';
import { configuredSettings, settingValue } from '../settings/configured.ts';
import type { Option } from '../settings/option.ts';
import { resolveSettings } from '../settings/resolve.ts';
import type { SettingName } from '../settings/table.ts';
import { type Failure, usageFailure } from '../system/errors.ts';
import { type Command, type CommandLine, namesOf, optionsOf, SETTING_OPTIONS, typedName } from './command.ts';
import { knownOptions, type Split } from './split.ts';

/** Checks a command line against its command, and resolves the settings. Nothing reads their sources again. */
export async function parseCommandLine({ command, workspace, own, operands, forwarded }: Split): Promise<CommandLine> {
  const { subcommands, mostOperands = 0 } = command;
  if (subcommands && mostOperands === 0 && operands.length > 0) {
    throw usageFailure(
      `\`${titleOf(command)}\` has no command "${operands[0]}".`,
      `Choose one of: ${subcommands.map((one) => namesOf(one).at(-1)).join(', ')}.`,
    );
  }
  const given = parseOptions(own, command);
  if (workspace !== undefined && 'workspace' in given)
    throw usageFailure(`Both ${workspace} and --workspace name a workspace.`);
  const taken = optionsOf(command);
  const typed = typedValues(workspace === undefined ? given : { ...given, workspace }, taken, command);
  if (operands.length > mostOperands) {
    throw usageFailure(
      `Too many words for \`${command.usage}\`: ${operands.join(' ')}`,
      'Put quotes around text that has spaces.',
    );
  }
  if (forwarded.length > 0 && !command.readsRest && !taken.has('codex-arg')) throw notTaken(command, 'words after --');
  const isNeeded = (name: SettingName): boolean => taken.has(name) && !(name in typed);
  const configured = await configuredSettings(SETTING_OPTIONS, isNeeded).catch((error: unknown) => {
    if (!command.toleratesBadSettings) throw error;
  });
  return { ...resolveSettings(configured ?? {}, typed), operands, rest: forwarded };
}

function parseOptions(words: string[], command: Command): Record<string, unknown> {
  const known = knownOptions(command);
  const flags = [...known].flatMap(([name, { type }]) => (type === 'boolean' ? name : []));
  const others = [...known.keys()].filter((name) => !flags.includes(name));
  const { argv, error } = parser.detailed(words, {
    string: others,
    boolean: flags,
    narg: Object.fromEntries(others.map((name) => [name, 1])),
    alias: Object.fromEntries([...known].flatMap(([name, { alias }]) => (alias ? [[name, alias]] : []))),
    configuration: { 'camel-case-expansion': false, 'dot-notation': false, 'strip-aliased': true },
  });
  if (error) throw usageFailure(error.message);
  const { _: strays, ...given } = argv;
  const unknown = strays[0] ?? Object.keys(given).find((name) => !known.has(name));
  if (unknown === undefined) return given;
  throw usageFailure(
    `There is no option "${unknown}" here.`,
    `See \`${titleOf(command)} --help\`. Codex's own options go after --.`,
  );
}

function typedValues(
  given: Record<string, unknown>,
  taken: Map<string, Option>,
  command: Command,
): CommandLine['options'] {
  const typed: Record<string, unknown> = {};
  for (const [name, values] of Object.entries(given)) {
    const option = taken.get(name);
    if (!option) throw notTaken(command, `--${name}`);
    // Of an option that takes one value, the last wins.
    const value = option.isList ? values : [values].flat().at(-1);
    const declared = command.options?.find((one) => typedName(one) === name);
    typed[declared ?? command.shortForms?.[name as SettingName] ?? name] = settingValue(
      { value, source: `--${name}`, origin: 'option' },
      option,
    );
  }
  return typed;
}

function notTaken(command: Command, what: string): Failure {
  const title = titleOf(command);
  return usageFailure(`\`${title}\` cannot apply ${what}.`, `Leave that out. \`${title} --help\` lists what it takes.`);
}

function titleOf(command: Command): string {
  return ['codex-devpod', ...namesOf(command)].join(' ');
}
