import type { ControlMethods, SessionFilter } from '../control/protocol.ts';
import type { Activity } from '../conversations/claims.ts';
import type { ClientLaunch, CodexClientSpec } from '../session/client-launch.ts';
import type { ClientSummary } from '../session/codex-client.ts';
import type { SessionSpec } from '../session/spec.ts';
import type { ConversationMethods } from './conversation-methods.ts';

/** One open session, as listings show it. */
export interface SessionReport {
  /** The workspace's key. */
  workspace: string;
  name: string;
  /** The id of its container, if an engine of this machine has it. */
  container?: string;
  /** How many commands are using it. With none, and no turn, it is only being kept warm. */
  clients: number;
  turns: { conversation: string; title: string; activity: Activity }[];
  /** The host's ports that it listens on. Of the sessions that share a port, only one gives it. */
  ports?: { hostPort: number; port: number; host?: string }[];
}

/** One of Codex's own clients, from its start to its end. A connection has one at most. */
export interface ClientMethods {
  attach(spec: CodexClientSpec): Promise<ClientLaunch>;
  /** Rejects once the session can no longer work. */
  broken(): Promise<never>;
  /** Settles once the turn of `exec --detach` is under way. */
  detachTurn(): Promise<void>;
  /** Puts a notice in the TUI's transcript. */
  show(notice: string): void;
  /** Given the client's exit status, this throws if the session knows of a failure that the status does not tell. */
  summarize(status?: number): ClientSummary;
  /** Settles once the host has the client's git work and the guard has looked. Closing the connection leaves too. */
  leave(keepsTurns: boolean | undefined): Promise<void>;
}

/** The stdio of one `app-server`. */
export interface EditorMethods {
  attachEditor(spec: SessionSpec): Promise<void>;
  /** Undefined stands for the end, in both directions. */
  fromEditor(text: string | undefined): Promise<void>;
  /** Waits for the next piece of output. */
  toEditor(): Promise<string | undefined>;
}

export interface SessionMethods {
  listSessions(filter: SessionFilter): SessionReport[];
  /** Ends sessions with their turns. `reason` is a sentence for their clients. */
  closeSessions(filter: SessionFilter, reason: string): Promise<void>;
}

/** All that a command may ask of the service. */
export type ServiceMethods = ControlMethods & ClientMethods & EditorMethods & SessionMethods & ConversationMethods;
