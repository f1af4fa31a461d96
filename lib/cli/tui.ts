import { UNBRIDGED_COMMANDS } from '../codex/commands.ts';
import type { CodexClientSpec } from '../session/codex-client.ts';
import { usageFailure } from '../system/errors.ts';
import { runClient } from './client/client.ts';
import { type Invocation, specOf } from './command.ts';
import { remoryInTui } from './remory/in-tui.ts';
import type { Scope } from './signals.ts';

export function run(invocation: Invocation): Promise<number> {
  const [first = ''] = invocation.rest;
  if (UNBRIDGED_COMMANDS.includes(first)) {
    const fix =
      first === 'review'
        ? 'Use /review in the TUI, or /review BRANCH.'
        : `Run plain \`codex ${first}\` if that is what you want.`;
    throw usageFailure(`\`codex ${first}\` would work on the host, not in the workspace.`, fix);
  }
  return runTui({ ...specOf(invocation), prompt: invocation.operands }, invocation);
}

export function runTui(spec: Omit<CodexClientSpec, 'kind'>, scope: Scope): Promise<number> {
  const { settings } = spec;
  return runClient(
    { ...spec, kind: 'tui', localCommands: settings.remory ? { remory: remoryInTui(settings) } : {} },
    scope,
  );
}
