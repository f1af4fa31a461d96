import { httpStatusOf } from '../bridge/model-outage.ts';
import type { Run } from '../runs/run.ts';
import type { Fields } from '../system/fields.ts';
import { ApiError } from './api-error.ts';

type Kind = [status: ApiError['status'], code: string];

/** Our status and code, by Codex's name for why a turn failed. */
const MODEL_ERRORS = new Map<unknown, Kind>([
  ['contextWindowExceeded', [400, 'context_length_exceeded']],
  ['modelNotFound', [404, 'model_not_found']],
  ['rateLimitExceeded', [429, 'rate_limit_exceeded']],
  ['usageLimitExceeded', [429, 'insufficient_quota']],
]);

/** What a client is told of its run, however it ended. */
export function factsOf({ id, conversationId, startedAt, declined = [] }: Run): Fields {
  return { run_id: id, conversation_id: startedAt === undefined ? null : conversationId, declined };
}

/** The error response for a run that has ended with no answer. */
export function apiErrorOf(run: Run, codexError: unknown): ApiError {
  const [status, code] = kindOf(run, codexError);
  const message = `Run ${run.id}: ${run.error ?? 'Codex ended its turn with no answer.'}`;
  return new ApiError(status, code, message, {
    mayRetry: status >= 500 && run.startedAt === undefined,
    facts: factsOf(run),
  });
}

function kindOf({ state, startedAt }: Run, codexError: unknown): Kind {
  if (state === 'succeeded') return [502, 'no_answer'];
  if (state === 'timed-out') return [504, 'timed_out'];
  if (state !== 'failed') return [503, 'interrupted'];
  // Only a missing conversation fails a run before it starts. Any other cause makes the run wait.
  if (startedAt === undefined) return [404, 'conversation_not_found'];
  if (httpStatusOf(codexError) === 429) return [429, 'rate_limit_exceeded'];
  return MODEL_ERRORS.get(codexError) ?? [502, 'turn_failed'];
}
