import type { Store } from '../../../lib/store/database.ts';
import { isAlive, thisOwner } from '../../../lib/store/owners.ts';
import { Failure, usageFailure } from '../../../lib/system/errors.ts';
import { poll } from '../../../lib/system/poll.ts';
import { HOUR_MS, quotaFailure } from '../../frame/tool-store.ts';

/** Counted as JSON, so that an item and its reply together fit in one tool result. */
const MOST_CHARACTERS = 12_000;
const KEPT_MS = 90 * 24 * HOUR_MS;
const QUOTAS = { message: { hourly: 30, open: 100 }, report: { hourly: 240, open: 5000 } };

export interface Draft {
  project: string;
  workspace: string;
  conversationId: string | null;
  kind: keyof typeof QUOTAS;
  text: string;
  /** `ReportDetails` as JSON, or `{}`. */
  details: string;
}

export interface InboxItem extends Draft {
  id: number;
  state: 'open' | 'answered' | 'dismissed';
  createdAt: number;
  closedAt: number | null;
  waiter: string | null;
  reply: string | null;
}

export interface ReportDetails {
  task_type: string;
  status: string;
  agent_name: string;
  notes: string;
  files_processed: string[];
}

export function detailsOf({ details }: InboxItem): Partial<ReportDetails> {
  return JSON.parse(details) as Partial<ReportDetails>;
}

export function isAwaited({ state, waiter }: InboxItem): boolean {
  return state === 'open' && isAlive(waiter);
}

/** What agents have to say to the user, and the replies. */
export class Inbox {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Adds an item, unless its conversation has the same question open. `quietMs` is the time since the last item. */
  add(draft: Draft): { item: InboxItem; quietMs: number } {
    checkSize(`The ${draft.kind}`, JSON.stringify(draft.text) + draft.details);
    const { project, kind, text, conversationId } = draft;
    return this.#store.transaction(() => {
      const now = Date.now();
      const sameQuestion = "project = ? AND kind = ? AND state = 'open' AND text = ? AND conversationId IS ?";
      const [same] = kind === 'message' ? this.#select(sameQuestion, project, kind, text, conversationId) : [];
      if (same) return { item: same, quietMs: 0 };
      this.#store.run('DELETE FROM inbox WHERE closedAt < ?', now - KEPT_MS);
      const { hourly, open, last } = this.#store.one<{ hourly: number; open: number; last: number | null }>(
        `SELECT total(createdAt > ?) AS hourly, total(state = 'open') AS open, max(createdAt) AS last
         FROM inbox WHERE project = ? AND kind = ?`,
        now - HOUR_MS,
        project,
        kind,
      );
      if (open >= QUOTAS[kind].open) {
        throw quotaFailure(`The user has ${open} open ${kind}s from this project.`, 'Say it in your answer instead.');
      }
      if (hourly >= QUOTAS[kind].hourly) {
        throw quotaFailure(`This project has sent ${hourly} ${kind}s in an hour, which is the limit.`, 'Try later.');
      }
      const { lastInsertRowid } = this.#store.run(
        `INSERT INTO inbox (project, workspace, conversationId, kind, createdAt, text, details)
         VALUES (@project, @workspace, @conversationId, @kind, @now, @text, @details)`,
        { ...draft, now },
      );
      return { item: this.get(Number(lastInsertRowid)), quietMs: now - (last ?? 0) };
    });
  }

  /** With `project`, another project's item counts as missing. */
  get(id: number, project?: string): InboxItem {
    const [item] = this.#select('id = ? AND project = coalesce(?, project)', id, project);
    if (item) return item;
    throw new Failure('no-message', `There is no message or report ${id}.`, {
      fix: project ? 'Call talk_to_human with no arguments for the ids.' : 'Run `codex-devpod inbox` for the ids.',
    });
  }

  /** The user's list: open questions first, then the latest items. */
  list(withClosed: boolean, limit: number): InboxItem[] {
    const order = "state = 'open' AND kind = 'message' DESC, id DESC";
    return this.#select(`? OR state = 'open' ORDER BY ${order} LIMIT ?`, Number(withClosed), limit);
  }

  /** An agent's list, latest first. `total` counts the items on all pages. */
  history(project: string, kind: Draft['kind'], page: HistoryPage): { items: InboxItem[]; total: number } {
    const where = "project = ? AND kind = ? AND (? OR lower(details ->> 'task_type') = lower(?))";
    const values = [project, kind, Number(!page.taskType), page.taskType];
    const counting = `SELECT count(*) AS total FROM inbox WHERE ${where}`;
    const { total } = this.#store.one<{ total: number }>(counting, ...values);
    const before = page.before ?? Number.MAX_SAFE_INTEGER;
    const items = this.#select(`${where} AND id < ? ORDER BY id DESC LIMIT ?`, ...values, before, page.limit);
    return { total, items };
  }

  reply(id: number, text: string): void {
    if (!text.trim())
      throw usageFailure('The reply is empty.', `To give none, run \`codex-devpod inbox dismiss ${id}\`.`);
    checkSize('The reply', JSON.stringify(text));
    const sql = "UPDATE inbox SET state = 'answered', reply = ?, closedAt = ? WHERE id = ? AND state != 'answered'";
    if (this.#store.run(sql, text, Date.now(), id).changes > 0) return;
    throw new Failure('answered', `The ${this.get(id).kind} has a reply, on which its agent may have acted.`, {
      fix: `\`codex-devpod inbox show ${id}\` says how to continue its conversation.`,
    });
  }

  /** Dismisses all the items or, if an id is wrong, none. Gives how many were open. */
  dismiss(ids: number[] | 'all' | 'reports'): number {
    const sql = "UPDATE inbox SET state = 'dismissed', closedAt = ? WHERE state = 'open'";
    const close = (where: string, ...values: unknown[]): number =>
      this.#store.run(`${sql} ${where}`, Date.now(), ...values).changes;
    if (typeof ids === 'string') return close(ids === 'all' ? '' : "AND kind = 'report'");
    return this.#store.transaction(() => ids.reduce((sum, id) => sum + close('AND id = ?', this.get(id).id), 0));
  }

  /** Gives the item once it is answered or dismissed, or as it is when the time is up. */
  async waitFor(item: InboxItem, seconds: number, signal: AbortSignal): Promise<InboxItem> {
    if (item.state !== 'open' || seconds === 0) return item;
    const owner = thisOwner();
    this.#store.run('UPDATE inbox SET waiter = ? WHERE id = ?', owner, item.id);
    try {
      const closed = (): InboxItem | undefined => this.#select("id = ? AND state != 'open'", item.id)[0];
      return (await poll(closed, { limitMs: seconds * 1000, signal })) ?? item;
    } finally {
      this.#store.run('UPDATE inbox SET waiter = NULL WHERE id = ? AND waiter = ?', item.id, owner);
    }
  }

  #select(where: string, ...values: unknown[]): InboxItem[] {
    return this.#store.all<InboxItem>(`SELECT * FROM inbox WHERE ${where}`, ...values);
  }
}

interface HistoryPage {
  limit: number;
  before?: number;
  taskType?: string;
}

function checkSize(what: string, json: string): void {
  if (json.length <= MOST_CHARACTERS) return;
  const fix = 'Put the details in a file in the workspace, and name that.';
  throw usageFailure(`${what} takes ${json.length} characters, and the limit is ${MOST_CHARACTERS}.`, fix);
}
