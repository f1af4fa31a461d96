import { httpStatusOf } from '../bridge/model-outage.ts';
import { NO_TOOLS_MODEL } from '../bridge/no-tools.ts';
import type { Run } from '../runs/run.ts';
import type { Fields } from '../system/fields.ts';
import { ApiError } from './api-error.ts';

type Kind = [status: ApiError['status'], code: string];

/**
 * The status of every failure once a turn has started. The AI SDK retries 408, 409, 429 and 5xx, and LangChain.js
 * also 422, 424 and most others. Neither reads `X-Should-Retry`.
 */
export const STARTED_STATUS = 400;

/** Our code, by Codex's name for why a turn failed. */
const MODEL_ERRORS = new Map<unknown, string>([
  ['contextWindowExceeded', 'context_length_exceeded'],
  ['modelNotFound', 'model_not_found'],
  ['rateLimitExceeded', 'rate_limit_exceeded'],
  ['usageLimitExceeded', 'insufficient_quota'],
]);

/** What a client is told of its run, however it ended. */
export function factsOf({ id, conversationId, startedAt, model, declined = [] }: Run): Fields {
  const hasConversation = startedAt !== undefined && model !== NO_TOOLS_MODEL;
  return { run_id: id, conversation_id: hasConversation ? conversationId : null, declined };
}

/** The error response for a run that has ended with no answer. */
export function apiErrorOf(run: Run, codexError: unknown): ApiError {
  const [status, code]: Kind =
    run.startedAt === undefined ? unstartedKindOf(run) : [STARTED_STATUS, startedCodeOf(run, codexError)];
  const message = `Run ${run.id}: ${run.error ?? 'Codex ended its turn with no answer.'}`;
  return new ApiError(status, code, message, { mayRetry: status >= 500, facts: factsOf(run) });
}

function unstartedKindOf({ state }: Run): Kind {
  if (state === 'timed-out') return [504, 'timed_out'];
  // Only a missing conversation fails a run before it starts. Any other cause makes the run wait.
  return state === 'failed' ? [404, 'conversation_not_found'] : [503, 'interrupted'];
}

function startedCodeOf({ state }: Run, codexError: unknown): string {
  if (state === 'succeeded') return 'no_answer';
  if (state === 'timed-out') return 'timed_out';
  if (state !== 'failed') return 'interrupted';
  if (httpStatusOf(codexError) === 429) return 'rate_limit_exceeded';
  return MODEL_ERRORS.get(codexError) ?? 'turn_failed';
}
