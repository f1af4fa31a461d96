import type { Store } from '../store/database.ts';

const KEPT_MS = 90 * 24 * 3_600_000;

/** A change that an agent made with a tool, or was refused. */
export interface AgentAction {
  at: number;
  workspaceKey: string;
  workspace: string;
  conversationId: string | null;
  tool: string;
  /** What the action was done to, in words for people. */
  subject: string;
  /** The call's arguments, as JSON. */
  input: string;
  refusal: string | null;
  /** If the action made a trigger due at short notice, the time of that run. */
  earlyRunAt: number | null;
}

export function recordAction(store: Store, action: AgentAction): void {
  store.run('DELETE FROM agentLog WHERE workspaceKey = ? AND at < ?', action.workspaceKey, action.at - KEPT_MS);
  store.run(
    `INSERT INTO agentLog VALUES
     (NULL, @at, @workspaceKey, @workspace, @conversationId, @tool, @subject, @input, @refusal, @earlyRunAt)`,
    action,
  );
}

/** Latest first. */
export function listActions(store: Store, limit: number): AgentAction[] {
  return store.all('SELECT * FROM agentLog ORDER BY id DESC LIMIT ?', limit);
}

interface Activity {
  count: number;
  latestEarlyRunAt: number | null;
}

/** Counts what a workspace's agents did with the scheduler's tools in a period. */
export function activityBetween(store: Store, workspaceKey: string, from: number, to: number): Activity {
  const sql = `SELECT count(*) AS count, max(earlyRunAt) AS latestEarlyRunAt FROM agentLog
    WHERE workspaceKey = ? AND at > ? AND at <= ? AND (tool GLOB '*_trigger' OR tool = 'record_fire_result')`;
  return store.one(sql, workspaceKey, from, to);
}
