import yargs, { type Options } from 'yargs';
import { usageFailure } from '../system/errors.ts';
import { configuredSettings } from './configured.ts';
import { COMMAND_OPTIONS, type Invocation, SETTINGS } from './options.ts';
import type { Split } from './split.ts';

export async function parseInvocation({ command, workspace, own, operands, forwarded }: Split): Promise<Invocation> {
  const declared: Record<string, Options> = { ...SETTINGS };
  for (const name of command.options ?? []) declared[name] = COMMAND_OPTIONS[name];
  const parsed = yargs(own)
    .help(false)
    .version(false)
    .detectLocale(false)
    .parserConfiguration({
      'camel-case-expansion': false,
      'dot-notation': false,
      'greedy-arrays': false,
    })
    .options(declared)
    .strict()
    .fail((message) => {
      const fix = message.startsWith('Unknown')
        ? "See `codex-devpod --help`. Codex's own options go after --."
        : undefined;
      throw usageFailure(message, fix);
    })
    .parseSync();

  const typed: Record<string, unknown> = {};
  for (const [name, { array }] of Object.entries(declared)) {
    // Of an option that takes one value, the last wins.
    if (name in parsed) typed[name] = array ? parsed[name] : [parsed[name]].flat().at(-1);
  }
  if (workspace !== undefined && 'workspace' in typed)
    throw usageFailure(`Both ${workspace} and --workspace name a workspace.`);
  if (workspace !== undefined) typed.workspace = workspace;
  if (operands.length > command.mostOperands) {
    throw usageFailure(
      `Too many words for \`${command.usage}\`: ${operands.join(' ')}`,
      'Put quotes around text that has spaces.',
    );
  }
  const options = { ...(await configuredSettings()), ...typed } as Invocation['options'];
  return { options, typed, operands, rest: forwarded };
}
