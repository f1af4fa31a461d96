import { z } from 'zod';
import type { Store } from '../../../lib/store/database.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { poll } from '../../../lib/system/poll.ts';
import { isoUtc } from '../../../lib/triggers/times.ts';
import { foldText } from '../../frame/fuzzy.ts';
import { pageOf } from '../../frame/results.ts';
import { HOUR_MS, projectKey, quotaFailure, withToolStore } from '../../frame/tool-store.ts';
import { type PackHost, type Tool, tool } from '../../frame/tool.ts';

const PRIORITIES = ['ROUTINE', 'PRIORITY', 'URGENT', 'DISTRESS'] as const;
const EVERYONE = 'ALL';
const MOST_AN_HOUR = 240;
const MOST_LISTED = 100;
const KEPT_MS = 7 * 24 * HOUR_MS;

interface Transmission {
  id: number;
  workspace: string;
  createdAt: number;
  sender: string;
  callsign: string;
  priority: string;
  message: string;
}

const callsign = z
  .string()
  .trim()
  .min(1)
  .max(40)
  .overwrite((name) => foldText(name).toUpperCase());
const messageId = z.int().min(0).optional();
const receiving = z.strictObject({
  callsign: callsign.default('ALPHAINDIA').describe('Yours.'),
  limit: z.int().min(0).max(MOST_LISTED).default(10).describe('0 gives as many as fit.'),
  after_id: messageId.describe('Only later messages, oldest first. Give the last `next_after_id`.'),
  before_id: messageId.describe('Only earlier messages. Give the last `next_before_id`.'),
  wait_seconds: z.int().min(0).max(3600).default(0).describe('How long to wait if there is none.'),
});

export function makeTools(host: PackHost): Tool[] {
  return [
    tool({
      name: 'radio_net_transmit',
      description:
        'Leaves a message for other agents on this machine. Agents in any project can read it, so send nothing private. No real radio is involved.',
      input: z.strictObject({
        callsign: callsign.describe(`Whom it is for, or ${EVERYONE}.`),
        message: z.string().max(4000).regex(/\S/, 'must not be blank'),
        priority: z
          .string()
          .trim()
          .max(20)
          .toUpperCase()
          .default('ROUTINE')
          .pipe(z.enum(PRIORITIES))
          .describe(`One of ${PRIORITIES.join(', ')}.`),
        sender: callsign.default('ALPHAINDIA').describe('Your callsign.'),
      }),
      effect: 'changes',
      run: (input) =>
        withToolStore((store) => {
          const draft = { ...input, workspace: host.workspace.name, createdAt: Date.now() };
          const id = store.transaction(() => transmit(store, projectKey(host), draft));
          return { status: 'transmitted', ...headerOf({ ...draft, id }), message_length: input.message.length };
        }),
    }),
    tool({
      name: 'radio_net_receive',
      description: `Gives the messages for a callsign or for ${EVERYONE}, latest first. A sender chooses \`from\`, but not \`workspace\`.`,
      input: receiving,
      effect: 'reads',
      isUntrusted: true,
      run: (input, { signal }) =>
        withToolStore(async (store) => {
          const limit = input.limit || MOST_LISTED;
          const waiting = { limitMs: input.wait_seconds * 1000, signal };
          const found = (await poll(() => receive(store, input, limit + 1), waiting)) ?? [];
          const shown = found.slice(0, limit).map((one) => ({ ...headerOf(one), message: one.message }));
          const { items: messages } = pageOf(shown, 0);
          const ids = found.slice(0, messages.length).map(({ id }) => id);
          const hasMore = messages.length < found.length;
          return {
            message_count: messages.length,
            messages,
            has_more: hasMore,
            next_after_id: Math.max(input.after_id ?? 0, ...ids),
            ...(hasMore && input.after_id === undefined && { next_before_id: ids.at(-1) }),
          };
        }),
    }),
  ];
}

function transmit(store: Store, project: string, draft: Omit<Transmission, 'id'>): number {
  store.run('DELETE FROM transmissions WHERE createdAt < ?', draft.createdAt - KEPT_MS);
  const sql = 'SELECT id FROM transmissions WHERE project = ? AND createdAt > ?';
  if (store.all(sql, project, draft.createdAt - HOUR_MS).length >= MOST_AN_HOUR) {
    throw quotaFailure(`This project has sent ${MOST_AN_HOUR} messages in an hour, which is the limit.`, 'Try later.');
  }
  const { lastInsertRowid } = store.run(
    `INSERT INTO transmissions (project, workspace, createdAt, sender, callsign, priority, message)
     VALUES (@project, @workspace, @createdAt, @sender, @callsign, @priority, @message)`,
    { ...draft, project },
  );
  return Number(lastInsertRowid);
}

function receive(store: Store, wanted: z.output<typeof receiving>, limit: number): Transmission[] | undefined {
  const { callsign, after_id: after, before_id: before = Number.MAX_SAFE_INTEGER } = wanted;
  const found = store.all<Transmission>(
    `SELECT * FROM transmissions
     WHERE callsign IN (@callsign, @everyone) AND id > @after AND id < @before AND createdAt >= @since
     ORDER BY id ${after === undefined ? 'DESC' : 'ASC'} LIMIT @limit`,
    { callsign, everyone: EVERYONE, after: after ?? 0, before, since: Date.now() - KEPT_MS, limit },
  );
  return found.length > 0 ? found : undefined;
}

function headerOf({ id, createdAt, sender, workspace, callsign, priority }: Transmission): Fields {
  return { id, timestamp: isoUtc(createdAt), from: sender, workspace, to: callsign, priority };
}
