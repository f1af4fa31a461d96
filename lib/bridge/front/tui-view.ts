import { randomUUID } from 'node:crypto';
import type { HookRunSummary } from '../../codex/protocol.ts';
import type { Message } from '../../codex/rpc.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { printable } from '../../system/printable.ts';
import { OPENINGS } from './pins.ts';
import type { Follower } from './questions.ts';

/** The conversation that the TUI shows, as far as its messages tell, and a way to put a notice in its transcript. */
export class TuiView {
  threadId: string | undefined;
  /** That conversation's tokens so far, by Codex's names. */
  usage: Fields = {};
  isTurnRunning = false;
  /** Notices that wait for the TUI to have a conversation. */
  readonly unshown = new Set<string>();
  #client: Follower | undefined;

  show(notice: string): void {
    this.unshown.add(notice);
    this.#flush();
  }

  /** Call it after a request of the TUI has been answered. */
  answered(method: string, result: Fields, client: Follower): void {
    if (method === 'turn/interrupt') this.isTurnRunning = false;
    const { id, ephemeral, parentThreadId, status } = fieldsOf(result.thread);
    if (!OPENINGS.includes(method) || ephemeral || parentThreadId) return;
    this.threadId = String(id);
    this.usage = {};
    this.isTurnRunning = fieldsOf(status).type === 'active';
    this.#client = client;
    this.#flush();
  }

  /** Call it for each notification that the TUI is sent. */
  notified({ method, params = {} }: Message): void {
    if (params.threadId !== this.threadId) return;
    if (method === 'thread/tokenUsage/updated') this.usage = fieldsOf(fieldsOf(params.tokenUsage).total);
    if (method === 'turn/started' || method === 'turn/completed') this.isTurnRunning = method === 'turn/started';
    if (method === 'thread/archived' || method === 'thread/deleted') this.threadId = undefined;
  }

  /** The TUI only counts warnings in its footer, but it prints a hook's message. The model never gets either. */
  #flush(): void {
    const { threadId, unshown } = this;
    if (!threadId || !this.#client || this.#client.closed.aborted || unshown.size === 0) return;
    const text = printable(`codex-devpod: ${[...unshown].join('\n')}`);
    unshown.clear();
    this.#client.send({ method: 'hook/completed', params: { threadId, turnId: null, run: finishedHook(text) } });
  }
}

function finishedHook(text: string): Partial<HookRunSummary> {
  return {
    id: randomUUID(),
    eventName: 'sessionStart',
    handlerType: 'command',
    executionMode: 'sync',
    scope: 'thread',
    sourcePath: '/',
    source: 'unknown',
    displayOrder: 0,
    status: 'completed',
    startedAt: Math.floor(Date.now() / 1000),
    entries: [{ kind: 'warning', text }],
  };
}
