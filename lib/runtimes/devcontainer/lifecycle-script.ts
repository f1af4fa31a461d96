import environmentScript from '../../../remote-scripts/environment.sh';
import lifecycleScript from '../../../remote-scripts/lifecycle.sh';
import type { Script } from '../../link/link.ts';
import { quote, quoteCommand } from '../../system/quote.ts';
import { PROBE_FLAGS } from '../../workspace/workspace.ts';
import type { ExecSettings } from './attach.ts';
import { type LifecycleCommand, type DevcontainerSettings, type Stage, STAGES } from './config.ts';

/** Begins each line that our script writes to the log, which tells it from a command's output. */
export const TAG = '::codex-devpod-lifecycle::';

/** When the container was made and last started. A command is due once for each such time. */
export interface LifecycleTimes {
  Created: string;
  StartedAt: string;
}

/** The script that runs the commands that are due. `entries` have their variables substituted. */
export function lifecycleScriptOf(entries: DevcontainerSettings[], exec: ExecSettings, times: LifecycleTimes): Script {
  const variables = Object.entries(exec.environment);
  // The scripts' own variables are in lower case, so the user's lower-case variables are set only for each command.
  const setting = (isLowerCase: boolean): string[] =>
    variables
      .filter(([name]) => (name === name.toLowerCase()) === isLowerCase)
      .map(([name, value]) => (value === null ? `unset ${name}` : `export ${name}=${quote(value)}`));
  const stages = STAGES.flatMap((stage) => stageLines(stage, entries, times));
  const text = [
    'report() { echo "$*"; [ "$1" != no-directory ] || exit 1; }',
    ...['configure() { :', ...setting(false), '}'],
    ...['start_part() (', ...setting(true), 'exec "$@"', ')'],
    ...['run_commands() {', environmentScript, ...stages, '}'],
    lifecycleScript,
  ].join('\n');
  const probeFlags = PROBE_FLAGS[exec.environmentProbe];
  return {
    text,
    variables: { tag: TAG, started: times.StartedAt, directory: exec.directory, probe_flags: probeFlags },
  };
}

function stageLines(stage: Stage, entries: DevcontainerSettings[], times: LifecycleTimes): string[] {
  const commands = entries.map((entry) => partsOf(entry[stage])).filter((parts) => parts.length > 0);
  if (commands.length === 0) return [];
  const time = stage === 'postStartCommand' ? times.StartedAt : times.Created;
  return [
    `if ${stage === 'postAttachCommand' ? 'true' : `is_due ${stage} ${quote(time)}`}; then`,
    `begin ${stage}`,
    ...commands.flatMap((parts) => [
      'set --',
      ...parts.map((words) => `start_part ${quoteCommand(words)} &\nset -- "$@" $!`),
      'await "$@"',
    ]),
    'fi',
  ];
}

/** A string is for the shell, a list is one program's words, and an object's values run side by side. */
function partsOf(command: LifecycleCommand | undefined): string[][] {
  if (!command) return [];
  if (typeof command === 'string') return command.trim() ? [['/bin/sh', '-c', command]] : [];
  if (Array.isArray(command)) return command.length > 0 ? [command] : [];
  return Object.values(command).flatMap(partsOf);
}
