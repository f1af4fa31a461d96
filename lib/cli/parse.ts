// yargs' parser alone: the rest of it takes 30 ms to load, which is a tenth of a whole turn.
import parser from 'yargs-parser';
import { usageFailure } from '../system/errors.ts';
import { withHome } from '../system/paths.ts';
import type { Command } from './commands.ts';
import { checked, configuredSettings } from '../settings/configured.ts';
import type { Invocation, Option } from '../settings/table.ts';
import { layered, withResearchPacks } from '../settings/remembered.ts';
import { optionsOf, type Split } from './split.ts';

export async function parseInvocation({ command, workspace, own, operands, forwarded }: Split): Promise<Invocation> {
  if (command.subcommands && command.mostOperands === 0 && operands.length > 0) {
    throw usageFailure(
      `\`${nameOf(command)}\` has no command "${operands[0]}".`,
      `Choose one of: ${[...command.subcommands.keys()].join(', ')}.`,
    );
  }
  const typed = parseOptions(own, command);
  if (workspace !== undefined && 'workspace' in typed) {
    throw usageFailure(`Both ${workspace} and --workspace name a workspace.`);
  }
  if (workspace !== undefined) typed.workspace = workspace;
  if (operands.length > command.mostOperands) {
    throw usageFailure(
      `Too many words for \`${command.usage}\`: ${operands.join(' ')}`,
      'Put quotes around text that has spaces.',
    );
  }
  const configured = await configuredSettings().catch((error: unknown) => {
    if (!command.toleratesBadSettings) throw error;
  });
  const options = withResearchPacks(layered(configured ?? {}, typed) as Invocation['options'], typed);
  options['tools-venv'] &&= withHome(options['tools-venv']);
  return { options, typed, operands, rest: forwarded };
}

function parseOptions(words: string[], command: Command): Record<string, unknown> {
  const declared = optionsOf(command);
  const namesOf = (type: Option['type']): string[] =>
    [...declared].filter(([, option]) => option.type === type).map(([name]) => name);
  const { argv, error } = parser.detailed(words, {
    string: namesOf('string'),
    boolean: namesOf('boolean'),
    narg: Object.fromEntries(namesOf('string').map((name) => [name, 1])),
    alias: Object.fromEntries([...declared].map(([name, { alias }]) => [name, alias ?? []])),
    configuration: { 'camel-case-expansion': false, 'dot-notation': false, 'strip-aliased': true },
  });
  if (error) throw usageFailure(error.message);
  const { _: strays, ...given } = argv;
  const unknown = strays[0] ?? Object.keys(given).find((name) => !declared.has(name));
  if (unknown !== undefined) {
    throw usageFailure(
      `There is no option "${unknown}" here.`,
      `See \`${nameOf(command)} --help\`. Codex's own options go after --.`,
    );
  }
  const typed: Record<string, unknown> = {};
  for (const [name, option] of declared) {
    // Of an option that takes one value, the last wins.
    if (name in given)
      typed[name] = checked(option.array ? given[name] : [given[name]].flat().at(-1), option, `--${name}`);
  }
  return typed;
}

/** As it is typed: its usage, less the operands. */
export function nameOf({ usage }: Command): string {
  return ['codex-devpod', ...usage.split(' ').filter((word) => /^[a-z]+$/.test(word))].join(' ');
}
