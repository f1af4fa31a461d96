import { randomUUID } from 'node:crypto';
import type { ThreadItem, Turn } from '../../codex/protocol.ts';
import { RpcError } from '../../codex/rpc.ts';
import type { ConversationState } from './conversation-state.ts';
import type { FrontContext } from './handler.ts';

type CommandItem = Extract<ThreadItem, { type: 'commandExecution' }>;

const UNSET_IN_TURN = { clientTurnId: null, rootTurnId: null, error: null, startedAt: null, completedAt: null };
const UNSET_IN_ITEM = { pluginId: null, scriptPath: null, processId: null, aggregatedOutput: null, exitCode: null };

/** A command that we run for the user, shown as part of the running turn, or else in a turn of our own making. */
export interface SideWork {
  conversation: ConversationState;
  turn: Turn;
  /** The item that the TUI shows as "You ran". */
  item: CommandItem;
  /** Aborts when the user interrupts, or the bridge closes. */
  signal: AbortSignal;
  begin(): void;
  report(stage: 'started' | 'completed', item: ThreadItem): void;
  end(exitCode: number, durationMs: number, output: string): void;
}

export function sideWork(threadId: unknown, command: string, commandLine: string, context: FrontContext): SideWork {
  const conversation = context.conversations.get(threadId);
  if (!conversation) throw new RpcError('That conversation is not open. Start or resume it first.');
  const { commands } = conversation;
  const joined = conversation.turnId ?? [...commands][0]?.turnId;
  const turnId = joined ?? randomUUID();
  const interrupt = new AbortController();
  const running = { turnId, stop: () => interrupt.abort() };
  commands.add(running);
  conversation.onChange();
  const begun = { status: 'inProgress', durationMs: null } as const;
  const turn: Turn = { ...UNSET_IN_TURN, ...begun, id: turnId, items: [], itemsView: 'notLoaded' };
  const item: CommandItem = {
    ...UNSET_IN_ITEM,
    ...begun,
    type: 'commandExecution',
    id: randomUUID(),
    command: commandLine,
    cwd: context.pins.directory,
    source: 'userShell',
    commandActions: [{ type: 'unknown', command }],
  };
  // The TUI drops an item that has no time.
  const report: SideWork['report'] = (stage, item) =>
    conversation.notify(`item/${stage}`, { turnId, item, [`${stage}AtMs`]: Date.now() });
  return {
    conversation,
    turn,
    item,
    signal: interrupt.signal,
    begin: () => joined ?? conversation.notify('turn/started', { turn }),
    report,
    end(exitCode, durationMs, aggregatedOutput) {
      const outcome = exitCode === 0 ? 'completed' : 'failed';
      report('completed', { ...item, status: outcome, exitCode, durationMs, aggregatedOutput });
      commands.delete(running);
      conversation.onChange();
      if (conversation.turnId || commands.size > 0) return;
      const status = interrupt.signal.aborted ? 'interrupted' : 'completed';
      conversation.notify('turn/completed', { turn: { ...turn, status, durationMs } });
    },
  };
}
