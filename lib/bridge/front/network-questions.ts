import { randomUUID } from 'node:crypto';
import type { CommandExecutionRequestApprovalParams } from '../../codex/protocol.ts';
import type { Answer } from '../../gate/grant.ts';
import { type Peer, ruleFor } from '../../settings/host-rules.ts';
import { fieldsOf } from '../../system/fields.ts';
import { oneLine } from '../../system/printable.ts';
import { refusalText } from '../../workspace/gate-site.ts';
import type { RunningCommand } from '../remote/running-commands.ts';
import type { ConversationState } from './conversation-state.ts';
import type { FrontContext } from './handler.ts';

/** A command that tries many hosts must not bury the user in questions, or the model in notices. */
const MOST_FOR_ONE_COMMAND = 20;
const LONGEST_COMMAND = 300;

/** Puts the gate's questions to the TUI, and tells the model and the clients of its refusals. */
export class NetworkQuestions {
  readonly #context: FrontContext;
  /** An answer holds, and a refusal is told once, for as long as the command runs. */
  readonly #answers = new WeakMap<AbortSignal, Map<string, Promise<Answer>>>();
  readonly #told = new WeakMap<AbortSignal, Set<string>>();

  constructor(context: FrontContext) {
    this.#context = context;
  }

  async ask(peer: Peer): Promise<Answer> {
    const commands = this.#context.remote.commands.list();
    const host = ruleFor(peer);
    const known = commands.map(({ ended }) => this.#answers.get(ended)?.get(host)).find(Boolean);
    const [command] = commands;
    if (known ?? !command) return known ?? 'unattended';
    const answers = this.#answers.get(command.ended) ?? new Map<string, Promise<Answer>>();
    const conversation = this.#conversationsOf(command).find(isAttended);
    if (!conversation || answers.size >= MOST_FOR_ONE_COMMAND) return 'unattended';
    const answer = this.#put(conversation, peer, command, commands.length - 1);
    this.#answers.set(command.ended, answers.set(host, answer));
    return answer;
  }

  /** While no command runs, a refusal is of a program in the background, and only the log has it. */
  tell(peer: Peer, reason: string): void {
    const [command] = this.#context.remote.commands.list();
    if (!command) return;
    const message = refusalText(peer, reason);
    const told = this.#told.get(command.ended) ?? new Set<string>();
    if (told.has(message) || told.size >= MOST_FOR_ONE_COMMAND) return;
    this.#told.set(command.ended, told.add(message));
    for (const conversation of this.#conversationsOf(command)) {
      conversation.notify('warning', { message });
      // The names in it come from the workspace, so it has no more standing than a command's output.
      const text = `<network_gate>\n${message} Trying again or by another route will not help.\n</network_gate>`;
      const item = { type: 'message', role: 'user', content: [{ type: 'input_text', text }] };
      this.#context.appServer
        .call('thread/inject_items', { threadId: conversation.id, items: [item] })
        .catch(() => undefined);
    }
  }

  #conversationsOf({ threadId }: RunningCommand): ConversationState[] {
    const { conversations } = this.#context;
    const own = conversations.get(threadId);
    return own ? [own] : [...conversations.values()].filter(({ activity }) => activity);
  }

  async #put(conversation: ConversationState, peer: Peer, command: RunningCommand, others: number): Promise<Answer> {
    const host = ruleFor(peer);
    const always = { network_policy_amendment: { host, action: 'allow' as const } };
    const doubt = others > 0 ? `, or one of ${others} more that are running` : '';
    const params: CommandExecutionRequestApprovalParams = {
      kind: 'command',
      threadId: conversation.id,
      turnId: conversation.turnId ?? [...conversation.commands][0]?.turnId ?? '',
      itemId: `network-${randomUUID()}`,
      startedAtMs: Date.now(),
      environmentId: null,
      reason: `Wanted by \`${oneLine(command.text).slice(0, LONGEST_COMMAND)}\`${doubt}`,
      networkApprovalContext: { host, protocol: ({ 80: 'http', 443: 'https' } as const)[peer.port] ?? 'socks5Tcp' },
      availableDecisions: ['accept', { applyNetworkPolicyAmendment: always }, 'decline'],
    };
    const { decision } = await conversation.questions.ask(
      'item/commandExecution/requestApproval',
      params,
      command.ended,
    );
    if (decision === undefined) return 'unattended';
    if (fieldsOf(decision).applyNetworkPolicyAmendment) return 'always';
    return decision === 'accept' ? 'once' : 'no';
  }
}

function isAttended({ clients, permissions }: ConversationState): boolean {
  return clients.length > 0 && permissions?.approvalPolicy !== 'never';
}
