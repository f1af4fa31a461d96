import { isatty } from 'node:tty';
import { servePorts } from '../service/command-ports.ts';
import { openShellSession } from '../session/shell.ts';
import { settingsIn } from '../settings/table.ts';
import { WORKSPACE_SETTINGS } from '../settings/uses.ts';
import { usageFailure } from '../system/errors.ts';
import type { Definition, Invocation } from './command.ts';

export const command: Definition = {
  remark: 'A shell has no sandbox, so --sandbox can only be danger-full-access.',
  settings: [...WORKSPACE_SETTINGS, ...settingsIn('Access', 'Network gate')],
  readsRest: true,
  run,
};

async function run({ options, typed, rest, cleanup, runInForeground }: Invocation): Promise<number> {
  if (typed.sandbox && typed.sandbox !== 'danger-full-access') {
    const fix = "The sandbox is for Codex's commands. Leave it out, or use exec.";
    throw usageFailure(`\`codex-devpod shell\` cannot apply --sandbox ${typed.sandbox}.`, fix);
  }
  const onTerminal = isatty(0) && isatty(1);
  await servePorts(cleanup);
  const shell = await openShellSession({ settings: options, typed }, { command: rest, onTerminal }, cleanup);
  if (!onTerminal) return shell.runOnPipes();
  // Ctrl-C is the command's, also in a local workspace, where the terminal sends it to us too.
  return runInForeground({ ...(await shell.startOnTerminal()), signal: () => undefined });
}
