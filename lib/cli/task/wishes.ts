import { usageFailure } from '../../system/errors.ts';
import type { TaskWishes } from '../../tasks/plan.ts';
import type { CommandLine } from '../command.ts';
import { durationOf } from '../duration.ts';

const CHECK_RETRIES = 2;
/** A timer can wait for no more than 24 days. */
const LONGEST_TURN_DAYS = 21;

/** The options that say how tasks start. */
export const TASK_OPTIONS = ['from', 'on', 'uncommitted', 'attempts', 'check-command', 'check-retries'] as const;

export const POD_SETTINGS = ['pod-registry', 'pod-template'] as const;

export function wishesOf(options: CommandLine['options']): TaskWishes {
  const { on, from, uncommitted, attempts = 1, timeout, 'check-command': command, 'check-retries': retries } = options;
  if (uncommitted && from !== undefined)
    throw usageFailure('Uncommitted work belongs to what is checked out, and not to --from.', 'Leave one of them out.');
  if (command?.trim() === '' || (command === undefined && retries !== undefined))
    throw usageFailure('The check needs a command.', 'Give one, such as --check "npm test".');
  const timeoutMs = timeout === undefined ? undefined : durationOf(timeout, '--timeout', LONGEST_TURN_DAYS);
  const check = command === undefined ? undefined : { command, retries: retries ?? CHECK_RETRIES };
  const forPods = { registry: options['pod-registry'], templateFile: options['pod-template'] };
  return { on, forPods, from, carriesUncommitted: uncommitted, attempts, check, timeoutMs, parallel: options.parallel };
}
