import { once } from 'node:events';
import type { TurnRequest, TurnResult } from '../bridge/turn-client.ts';
import { RpcError } from '../codex/rpc.ts';
import { caller } from '../system/caller.ts';
import { Failure, messageOf } from '../system/errors.ts';
import type { WarmBridge } from './bridges.ts';
import type { Queue } from './queue.ts';
import type { Run, RunOutcome } from './run.ts';

const INVALID_REQUEST = -32600;

/** Why a run was stopped: the reason of its abort signal. */
export type StopReason = Pick<RunOutcome, 'state' | 'error'>;

export interface Execution extends Pick<TurnRequest, 'onEvent' | 'onQuestion'> {
  queue: Queue;
  run: Run;
  control: AbortController;
  /** The run's prompt is about to be sent. */
  onStart?: () => void;
  /** Tells whoever follows the worker that the run waits for the user. */
  onAsked?: () => void;
}

/**
 * Runs one turn. Throws only before the turn starts, so that the run can be tried again with nothing done twice. Gives
 * undefined if the run was stopped or needs a new bridge.
 */
export async function executeRun(
  { bridge, client, keyVariable, isCurrent }: WarmBridge,
  { queue, run, control, onStart, onEvent, onQuestion }: Omit<Execution, 'onAsked'>,
): Promise<RunOutcome | undefined> {
  const { signal } = control;
  // Without the key, a gateway's run fails at once with Codex's error. Other runs wait for a process that has it.
  if (run.cause !== 'gateway' && keyVariable && !caller().env[keyVariable] && (await isCurrent))
    throw missingKey(keyVariable);
  const server = await bridge.remote.liveServer();
  const stored = run.startsAfresh ? undefined : queue.conversationOf(run);
  let threadId: string;
  try {
    threadId = await client.open(stored, run.model);
  } catch (error) {
    if (!(await isCurrent)) return undefined;
    if (stored === undefined || !isConversationGone(error, stored)) throw error;
    if (run.conversationId) return { state: 'failed', error: `This workspace has no conversation ${stored}.` };
    // The lane's runs go on in a new conversation.
    threadId = await client.open(undefined, run.model);
  }
  if (server.isEnded) {
    client.release(threadId);
    throw await server.ended;
  }
  const isShared = run.lane !== undefined && run.conversationId === undefined;
  if (!(await isCurrent) || signal.aborted || !queue.start(run, threadId, isShared)) {
    client.release(threadId);
    return undefined;
  }

  const timedOut: StopReason = { state: 'timed-out', error: `It was stopped after ${run.timeoutMs / 1000} s.` };
  const timer = setTimeout(() => control.abort(timedOut), run.timeoutMs);
  // Codex would go on without its workspace, and the model would end the turn by saying that it cannot do the work.
  const loss = server.endSignal;
  const lost = (): StopReason => ({ state: 'interrupted', error: `The workspace was lost: ${messageOf(loss.reason)}` });
  const interrupt = (): void => control.abort(lost());
  loss.addEventListener('abort', interrupt);
  try {
    onStart?.();
    const result = await client.run({ threadId, prompt: run.prompt, model: run.model, signal, onEvent, onQuestion });
    // A turn can end before the loss is noticed. An answer from the workspace shows that it was not lost.
    if (result.status === 'completed' && !signal.aborted)
      await Promise.race([server.call('environment/status', {}).catch(() => undefined), once(signal, 'abort')]);
    const outcome = outcomeOf(result, signal);
    return outcome.state === 'succeeded' && server.isEnded ? { ...outcome, ...lost() } : outcome;
  } catch (error) {
    return { state: error instanceof Failure ? 'interrupted' : 'failed', error: messageOf(error) };
  } finally {
    clearTimeout(timer);
    loss.removeEventListener('abort', interrupt);
  }
}

function missingKey(name: string): Failure {
  return new Failure('signed-out', `The model's provider takes its key from ${name}, which is not set for this run.`, {
    fix: 'Set it for the command, or for `codex-devpod service run`. A service that started on demand has no keys.',
  });
}

/**
 * Whether a resume failed because this conversation is deleted, archived or another workspace's. Codex has no code of
 * its own for these, so each message is matched from its start. Any other error may pass, and must cost no history.
 */
function isConversationGone(error: unknown, id: string): boolean {
  if (!(error instanceof RpcError) || error.rpcCode !== INVALID_REQUEST) return false;
  return [
    // The front proxy reads a conversation before it resumes one. Codex says this if it is neither loaded nor stored.
    `thread not loaded: ${id}`,
    `no rollout found for thread id ${id}`,
    `session ${id} is archived`,
    'That conversation is not from this workspace.',
  ].some((start) => error.message.startsWith(start));
}

function outcomeOf({ status, answer, error, usage, declined, outage }: TurnResult, signal: AbortSignal): RunOutcome {
  const details = { answer, declined, outage, ...usage };
  if (status === 'interrupted')
    return { ...details, state: 'interrupted', ...(signal.reason as StopReason | undefined) };
  if (status === 'failed') return { ...details, state: 'failed', error };
  return { ...details, state: 'succeeded' };
}
