import { UNBRIDGED_COMMANDS } from '../codex/commands.ts';
import type { ServiceChannel } from '../service/reach.ts';
import type { CodexClientSpec } from '../session/client-launch.ts';
import { usageFailure } from '../system/errors.ts';
import { runClient } from './client/client.ts';
import { type Invocation, specOf } from './command.ts';
import type { Scope } from './signals.ts';

export function run(invocation: Invocation): Promise<number> {
  const [first = ''] = invocation.rest;
  if (UNBRIDGED_COMMANDS.includes(first)) {
    const fix = `Run plain \`codex ${first}\` if that is what you want.`;
    throw usageFailure(`\`codex ${first}\` would work on the host, not in the workspace.`, fix);
  }
  return runTui({ ...specOf(invocation), prompt: invocation.operands }, invocation);
}

export function runTui(spec: Omit<CodexClientSpec, 'kind'>, scope: Scope, holder?: ServiceChannel): Promise<number> {
  return runClient({ ...spec, kind: 'tui' }, scope, holder);
}
