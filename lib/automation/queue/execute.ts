import type { TurnClient, TurnRequest, TurnResult } from '../../bridge/turn-client.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import type { Queue } from './queue.ts';
import type { Outcome, Run } from './run.ts';

/** What Codex, or the front proxy, says of a conversation that this workspace cannot go on with. */
const NO_SUCH_CONVERSATION =
  /no rollout found|not loaded|not found|invalid (thread|session) id|not from this workspace|is archived/i;

/** Why a run was stopped: the reason of its abort signal. */
export type Stop = Pick<Outcome, 'state' | 'error'>;

export interface Execution {
  queue: Queue;
  run: Run;
  control: AbortController;
  onEvent: TurnRequest['onEvent'];
}

/** Runs one turn. Throws only if it has not started, so that it can wait and be tried again with nothing done twice. */
export async function execute(
  client: TurnClient,
  { queue, run, control, onEvent }: Execution,
): Promise<Outcome | undefined> {
  const { signal } = control;
  const stored = run.startsAfresh ? undefined : queue.conversationOf(run);
  let threadId: string;
  try {
    threadId = await client.open(stored, run.model);
  } catch (error) {
    if (stored === undefined || !NO_SUCH_CONVERSATION.test(messageOf(error))) throw error;
    if (run.conversationId) return { state: 'failed', error: `This workspace has no conversation ${stored}.` };
    // The lane's conversation was deleted. That is no reason to stop serving it.
    threadId = await client.open(undefined, run.model);
  }
  if (signal.aborted || !queue.start(run, threadId, run.lane !== undefined && run.conversationId === undefined)) {
    client.release(threadId);
    return undefined;
  }

  const timedOut: Stop = { state: 'timed-out', error: `It was stopped after ${run.timeoutMs / 1000} s.` };
  const timer = setTimeout(() => control.abort(timedOut), run.timeoutMs);
  try {
    return outcomeOf(await client.run({ threadId, prompt: run.prompt, model: run.model, signal, onEvent }), signal);
  } catch (error) {
    return { state: error instanceof Failure ? 'interrupted' : 'failed', error: messageOf(error) };
  } finally {
    clearTimeout(timer);
  }
}

function outcomeOf({ status, answer, error, usage, declined }: TurnResult, signal: AbortSignal): Outcome {
  const details = { answer, declined, ...usage };
  if (status === 'interrupted') return { ...details, state: 'interrupted', ...(signal.reason as Stop | undefined) };
  if (status === 'failed') return { ...details, state: 'failed', error };
  return { ...details, state: 'succeeded' };
}
