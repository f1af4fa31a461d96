import { RpcError } from '../../codex/rpc.ts';
import type { ConversationTracker } from '../../conversations/tracker.ts';
import type { Fields } from '../../system/fields.ts';
import type { Remote } from '../remote/remote.ts';
import type { Pins } from './pins.ts';

/** One client's connection, as a rule sees it. */
export interface Connection {
  pins: Pins;
  remote: Remote;
  conversations: ConversationTracker;
  /** Threads known to be this workspace's, until Codex unloads them. */
  ownThreads: Set<unknown>;
  /** Threads that the client opened with no environment, and that must stay so. */
  detachedThreads: Set<unknown>;
  /** The turn that Codex is running, by thread. */
  activeTurns: Map<unknown, unknown>;
  /** The user's `!commands` and `\commands` that are running. */
  shellCommands: Set<{ threadId: unknown; turnId: unknown; stop(): void }>;
  /** Aborts when the client has gone. */
  closed: AbortSignal;
  /** Asks the app-server, on this client's behalf. */
  call<Result = Fields>(method: string, params?: Fields): Promise<Result>;
  /** Tells the client, as the app-server would. */
  notify(method: string, params: Fields): void;
  /** Asks the user, as the app-server would. A question that is withdrawn or not understood gets an empty answer. */
  ask(method: string, params: Fields, signal: AbortSignal): Promise<Fields>;
}

/** Gives a request's result. */
export type Handler = (params: Fields, connection: Connection, method: string) => Promise<Fields>;

/** What becomes of a request. Even one that passes has its folders pinned and its thread checked. */
export type Rule =
  | { kind: 'pass' }
  | { kind: 'rewrite' | 'remote'; handle: Handler }
  | { kind: 'refuse'; reason: string; code?: number };

/** The TUI gives the model tools that read and drive any conversation by its id. Other projects' are not for it. */
export async function requireOwnThread(threadId: unknown, connection: Connection): Promise<void> {
  const { thread } = await connection.call<{ thread: Fields }>('thread/read', { threadId });
  if (thread.cwd !== connection.pins.anchor) {
    throw new RpcError(
      `That conversation is not from this workspace. To continue it, run: codex-devpod resume ${String(threadId)}`,
    );
  }
  connection.ownThreads.add(threadId);
}
