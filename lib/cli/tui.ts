import { requestOf } from '../session/session.ts';
import type { Invocation } from '../settings/table.ts';
import { usageFailure } from '../system/errors.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';
import { runClient } from './client/client.ts';
import { HOST_COMMANDS, UNBRIDGED_COMMANDS } from './commands.ts';
import { runOnHost } from './login.ts';
import { remoryInTui } from './remory/in-tui.ts';

export function run(invocation: Invocation): Promise<number> {
  const { operands, rest } = invocation;
  const [first = ''] = rest;
  if (HOST_COMMANDS.includes(first) || ['-h', '--help', '-V', '--version'].includes(first))
    return runOnHost(invocation.options, rest);
  if (UNBRIDGED_COMMANDS.includes(first)) {
    const fix =
      first === 'review'
        ? 'Use /review in the TUI, or /review BRANCH.'
        : `Run plain \`codex ${first}\` if that is what you want.`;
    throw usageFailure(`\`codex ${first}\` would work on the host, not in the workspace.`, fix);
  }
  // A prompt may begin with a dash.
  const prompt = operands.length > 0 ? ['--', ...operands] : [];
  return runTui({ ...invocation, rest: [...rest, ...prompt] }, requestOf(invocation.options));
}

export function runTui(invocation: Invocation, request: WorkspaceRequest, command: string[] = []): Promise<number> {
  return runClient(invocation, {
    kind: 'tui',
    request,
    localCommands: invocation.options.remory ? { remory: remoryInTui(invocation.options) } : {},
    // With `--remote` first, Codex itself refuses any command that would not go through the bridge.
    commandLine: ({ connection, forwarded, bridge }) => [
      ...connection,
      ...bridge.configArgs,
      // `codex queue` refuses it.
      ...(invocation.rest[0] === 'queue' ? [] : [`--cd=${bridge.remote.directory}`]),
      ...command,
      ...forwarded,
    ],
  });
}
