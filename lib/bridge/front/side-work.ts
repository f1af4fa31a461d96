import { randomUUID } from 'node:crypto';
import type { Fields } from '../../system/fields.ts';
import type { Connection } from './connection.ts';

/** Something that we do for the user, shown as part of the running turn, or else in a turn of our own making. */
export interface SideWork {
  threadId: unknown;
  turn: Fields & { id: unknown };
  /** Aborts when the user interrupts or leaves. */
  signal: AbortSignal;
  begin(): void;
  report(stage: 'started' | 'completed', item: Fields): void;
  end(durationMs: number): void;
}

export function sideWork(threadId: unknown, connection: Connection): SideWork {
  const { activeTurns, shellCommands, notify } = connection;
  const sibling = (): { turnId: unknown } | undefined => [...shellCommands].find((one) => one.threadId === threadId);
  const joined = activeTurns.get(threadId) ?? sibling()?.turnId;
  const turnId = joined ?? randomUUID();
  const interrupt = new AbortController();
  const running = { threadId, turnId, stop: () => interrupt.abort() };
  shellCommands.add(running);
  const turn = { id: turnId, items: [], itemsView: 'notLoaded', status: 'inProgress', error: null };
  return {
    threadId,
    turn,
    signal: AbortSignal.any([interrupt.signal, connection.closed]),
    begin() {
      if (!joined) notify('turn/started', { threadId, turn });
    },
    // The TUI drops an item that has no time.
    report: (stage, item) => notify(`item/${stage}`, { threadId, turnId, item, [`${stage}AtMs`]: Date.now() }),
    end(durationMs) {
      shellCommands.delete(running);
      if (activeTurns.has(threadId) || sibling()) return;
      const status = interrupt.signal.aborted ? 'interrupted' : 'completed';
      notify('turn/completed', { threadId, turn: { ...turn, status, durationMs } });
    },
  };
}

/** The item that the TUI shows as "You ran". */
export function commandItem(command: string, { remote }: Connection, commandLine: string): Fields {
  return {
    type: 'commandExecution',
    id: randomUUID(),
    command: commandLine,
    cwd: remote.directory,
    source: 'userShell',
    status: 'inProgress',
    commandActions: [{ type: 'unknown', command }],
  };
}

export function finishedItem(item: Fields, exitCode: number, durationMs: number, aggregatedOutput: string): Fields {
  return { ...item, status: exitCode === 0 ? 'completed' : 'failed', exitCode, durationMs, aggregatedOutput };
}
