import type { CodexClientSpec } from '../../session/client-launch.ts';
import type { SessionSpec } from '../../session/spec.ts';
import { SESSION_SETTINGS, without } from '../../settings/uses.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { runClient } from '../client/client.ts';
import { type Definition, type Invocation, specOf } from '../command.ts';
import { durationOf } from '../duration.ts';
import { withFolder } from './folder.ts';

/** A timer cannot wait for much longer. */
const LONGEST_DAYS = 24;

/** What the commands that run one turn of `codex exec` have in common. */
export const ONE_TURN = {
  settings: without(SESSION_SETTINGS, 'training-gpus', 'train-python'),
  options: ['json', 'cd', 'timeout'],
  mostOperands: 1,
  takesCodexOptions: true,
} satisfies Partial<Definition>;

export function turnSpecOf(invocation: Invocation): SessionSpec {
  return specOf(withFolder(invocation));
}

export async function runTurn(spec: Omit<CodexClientSpec, 'kind'>, invocation: Invocation): Promise<number> {
  const { json, detach, timeout } = invocation.options;
  const turn = { ...spec, command: [...(spec.command ?? []), ...(json ? ['--json'] : [])] };
  if (detach && timeout !== undefined)
    throw usageFailure('--timeout does not work with --detach.', 'Use `codex-devpod task new --timeout`.');
  if (detach) return (await import('../client/detach.ts')).runDetached(turn, invocation, json);
  if (timeout === undefined) return runClient({ ...turn, kind: 'exec' }, invocation);
  const limitMs = durationOf(timeout, '--timeout', LONGEST_DAYS);
  const fix = 'Give a longer --timeout, or go on with `codex-devpod exec resume --last`.';
  const late = (): Failure =>
    new Failure('timeout', `The turn did not end within ${timeout}, so it was stopped.`, { fix });
  // The command's clean-up ends the client and its turn.
  return withDeadline(runClient({ ...turn, kind: 'exec' }, invocation), limitMs, late);
}
