import { randomUUID } from 'node:crypto';
import type { ServerRequest } from '../codex/protocol.ts';
import { holderOf } from '../conversations/claims.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { oneAtATime } from '../system/one-at-a-time.ts';
import { poll } from '../system/poll.ts';
import { type Recorder, scriptOf } from './recorder.ts';
import type { Tasks } from './tasks.ts';
import type { Answer, Question } from './task.ts';

const LOOK_EVERY_MS = 100;
const MOST_HOSTS = 200;

/** A request of Codex's in the user's terms, and the reply that each answer gives. */
interface Asked extends Pick<Question, 'kind' | 'text' | 'host'> {
  replyTo(answer: Answer): Fields;
}

/** Puts a turn's questions in the task's record one at a time, where any command can answer them. */
export class Questions {
  readonly #tasks: Tasks;
  readonly #id: string;
  readonly #recorder: Recorder;
  readonly #onAsked: () => void;
  readonly #inTurn = oneAtATime();

  constructor(tasks: Tasks, id: string, recorder: Recorder, onAsked: () => void) {
    this.#tasks = tasks;
    this.#id = id;
    this.#recorder = recorder;
    this.#onAsked = onAsked;
  }

  /** Undefined if the request is withdrawn, or is none that a person could answer. */
  readonly ask = async (request: ServerRequest, withdrawn: AbortSignal): Promise<Fields | undefined> => {
    const asked = askedBy(request, this.#recorder);
    const known = (): Answer | undefined => {
      const isYes = asked?.host === undefined ? undefined : this.#tasks.progressOf(this.#id).hosts?.[asked.host];
      return typeof isYes === 'boolean' ? { isYes } : undefined;
    };
    const answer = asked && (known() ?? (await this.#inTurn(async () => known() ?? this.#put(asked, withdrawn))));
    // A TUI that has joined may have answered.
    const isAlone = holderOf(String(fieldsOf(request.params).threadId))?.clientPid === process.pid;
    if (asked?.host && !answer && isAlone) this.#keepHost(asked.host);
    return answer && asked.replyTo(answer);
  };

  async #put({ kind, text, host }: Asked, withdrawn: AbortSignal): Promise<Answer | undefined> {
    if (withdrawn.aborted) return undefined;
    this.#tasks.note(this.#id, { question: { id: randomUUID(), kind, text, host } });
    this.#recorder.log({ type: 'question', text });
    this.#onAsked();
    const look = (): Answer | undefined => this.#tasks.progressOf(this.#id).question?.answer;
    const answer = await poll(look, { limitMs: Infinity, everyMs: LOOK_EVERY_MS, signal: withdrawn }).catch(
      () => undefined,
    );
    this.#tasks.note(this.#id, { question: undefined });
    return answer;
  }

  /** A command may give up on a connection long before the user comes back. */
  #keepHost(host: string): void {
    this.#tasks.note(this.#id, ({ hosts = {} }) =>
      Object.keys(hosts).length < MOST_HOSTS ? { hosts: { [host]: null, ...hosts } } : {},
    );
  }
}

/**
 * Even with no sandbox, Codex asks before a command that looks destructive, such as `rm -rf`, and gives no reason. A
 * rule of the user's has one. In a task's container such a command can harm nothing of the user's.
 */
export function isNeedless({ method, params }: ServerRequest, { sandbox, approvalPolicy }: Fields): boolean {
  const isOpen = sandbox === 'danger-full-access' && approvalPolicy === 'on-request';
  return (
    isOpen && method === 'item/commandExecution/requestApproval' && !params.reason && !params.networkApprovalContext
  );
}

function askedBy({ method, params }: ServerRequest, recorder: Recorder): Asked | undefined {
  const lines = (...parts: (string | null | undefined)[]): string => parts.filter(Boolean).join('\n');
  const decide = ({ isYes }: Answer): Fields => ({ decision: isYes ? 'accept' : 'decline' });
  switch (method) {
    case 'item/commandExecution/requestApproval': {
      const { command, reason, networkApprovalContext: network } = params;
      if (network)
        return { kind: 'host', host: network.host, text: lines(`Reach ${network.host}`, reason), replyTo: decide };
      return {
        kind: 'approval',
        text: lines(`Run ${scriptOf({ command: command ?? 'a command' })}`, reason),
        replyTo: decide,
      };
    }
    case 'item/fileChange/requestApproval':
      return {
        kind: 'approval',
        text: lines(`Change ${recorder.filesOf(params.itemId) ?? 'files'}`, params.reason),
        replyTo: decide,
      };
    case 'item/permissions/requestApproval': {
      const { permissions, reason } = params;
      const replyTo = ({ isYes }: Answer): Fields => ({ permissions: isYes ? permissions : {}, scope: 'turn' });
      return { kind: 'approval', text: lines(`Have the permissions ${JSON.stringify(permissions)}`, reason), replyTo };
    }
    case 'item/tool/requestUserInput': {
      const { questions } = params;
      const texts = questions.map(({ question, options }) =>
        lines(question, ...(options ?? []).map(({ label }) => `- ${label}`)),
      );
      const replyTo = ({ text }: Answer): Fields => ({
        answers: Object.fromEntries(text === undefined ? [] : questions.map(({ id }) => [id, { answers: [text] }])),
      });
      return { kind: 'input', text: lines(...texts), replyTo };
    }
    case 'mcpServer/elicitation/request': {
      const { message, _meta: details } = fieldsOf(params);
      const given = fieldsOf(details).tool_params;
      const replyTo = ({ isYes }: Answer): Fields => ({
        action: isYes ? 'accept' : 'decline',
        content: isYes ? {} : null,
        _meta: null,
      });
      return {
        kind: 'approval',
        text: lines(String(message ?? params.serverName), given ? JSON.stringify(given) : ''),
        replyTo,
      };
    }
    default:
      return undefined;
  }
}
