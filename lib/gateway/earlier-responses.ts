import { NO_TOOLS_MODEL } from '../bridge/no-tools.ts';
import type { Queue } from '../runs/queue.ts';
import type { Run } from '../runs/run.ts';
import { ApiError, invalidRequest } from './api-error.ts';
import type { TurnOrder } from './turns.ts';
import { chooseWorkspace, type ServedWorkspace, workspaceOfRun } from './workspaces.ts';

type Kind = 'resp' | 'msg';

const LATER_TURN = `SELECT id FROM runs INDEXED BY runsBySource
  WHERE source = ? AND id > ? AND conversationId = ? AND state = 'succeeded'`;

/** The id of a run's response or message. The time tells it from a run with the same number in another store. */
export function publicIdOf(kind: Kind, { id, queuedAt }: Run): string {
  return `${kind}_${id}_${queuedAt}`;
}

/** Finds the runs behind the ids that `/v1/responses` has given out. */
export class EarlierResponses {
  readonly #queue: Queue;
  readonly #served: ServedWorkspace[];

  constructor(queue: Queue, served: ServedWorkspace[]) {
    this.#queue = queue;
    this.#served = served;
  }

  textOf(messageId: string): string {
    const run = this.#find('msg', messageId);
    if (run) return run.answer ?? '';
    const problem = 'An item_reference names no answer that this gateway has.';
    throw invalidRequest(`${problem} Send the text itself, as the AI SDK does with store: false.`, 'input');
  }

  /** The conversation that a request continues. Conversations cannot branch, so it must name the latest response. */
  continuation(responseId: string, { workspace }: Pick<TurnOrder, 'workspace'>): Partial<TurnOrder> {
    const refuse = (code: string, problem: string): ApiError =>
      new ApiError(400, code, `${problem} Send the history as input instead.`, { param: 'previous_response_id' });
    const run = this.#find('resp', responseId);
    if (!run || run.model === NO_TOOLS_MODEL)
      throw refuse('previous_response_not_found', 'This gateway has no conversation with that response.');
    const later = this.#queue.store.get<{ id: number }>(LATER_TURN, run.source, run.id, run.conversationId);
    if (later) throw refuse('invalid_request', `That conversation has gone on in run ${later.id}, and cannot branch.`);
    const own = workspaceOfRun(this.#served, run);
    if (workspace !== undefined && chooseWorkspace(this.#served, workspace) !== own)
      throw refuse('invalid_request', 'That response is from another workspace.');
    return { conversation_id: run.conversationId, servedBy: own };
  }

  #find(kind: Kind, publicId: string): Run | undefined {
    const [, number] = /^[a-z]+_(\d{1,15})_/.exec(publicId) ?? [];
    const run = number === undefined ? undefined : this.#queue.get(Number(number));
    if (run?.state !== 'succeeded' || run.cause !== 'gateway' || publicIdOf(kind, run) !== publicId) return undefined;
    return workspaceOfRun(this.#served, run) ? run : undefined;
  }
}
