import { z } from 'zod';
import { usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { isoUtc } from '../../../lib/triggers/times.ts';
import { pageOf } from '../../frame/results.ts';
import { projectKey, withToolStore } from '../../frame/tool-store.ts';
import { type PackHost, type Tool, tool, type ToolCall } from '../../frame/tool.ts';
import { detailsOf, type Draft, Inbox, type InboxItem, type ReportDetails } from './inbox.ts';
import { notify } from './notify.ts';
import { waterCoolerTools } from './water-cooler.ts';

/** Items that come closer together than this share one notification. */
const QUIET_MS = 5000;
const LISTED = 20;

const text = z.string().max(10_000).regex(/\S/, 'must not be blank');
const label = z.string().trim().max(60);
const waitSeconds = z.int().min(0).max(3600).describe('How long to wait for a reply.');
const beforeId = z.int().min(1).optional().describe("The last page's `next_before_id`.");

export function makeTools(host: PackHost): Tool[] {
  const withInbox = (work: (inbox: Inbox, project: string) => Fields | Promise<Fields>): Promise<Fields> =>
    withToolStore((store) => work(new Inbox(store), projectKey(host)));
  async function send(
    inbox: Inbox,
    call: ToolCall,
    kind: Draft['kind'],
    text: string,
    details = {},
  ): Promise<InboxItem> {
    const conversationId = call.conversationId ?? null;
    const origin = { project: projectKey(host), workspace: host.workspace.name, conversationId };
    const { item, quietMs } = inbox.add({ ...origin, kind, text, details: JSON.stringify(details) });
    if (quietMs >= QUIET_MS) await notify(item);
    return item;
  }
  return [
    tool({
      name: 'talk_to_human',
      description:
        "Puts a message in the user's inbox and waits for the reply. Use it when no one is reading this conversation. With `message_id`, gets or waits for the reply to an earlier message or report, also from another run. With neither, lists this project's messages and replies.",
      input: z.strictObject({
        message: text.optional().describe('Whole in itself: the user sees nothing else.'),
        message_id: z.int().min(1).optional(),
        wait_seconds: waitSeconds.default(60),
        before_id: beforeId,
      }),
      effect: 'changes',
      run: ({ message, message_id: id, wait_seconds: wait, before_id: before }, call) =>
        withInbox(async (inbox, project) => {
          if (message && id) throw usageFailure('Both `message` and `message_id` are given.', 'Give one of them.');
          const item = id ? inbox.get(id, project) : message && (await send(inbox, call, 'message', message));
          if (item) return outcomeOf(await inbox.waitFor(item, wait, call.signal));
          const { items } = inbox.history(project, 'message', { limit: LISTED + 1, before });
          const { shown, ...paging } = page(items, LISTED, (one) => ({ ...replyOf(one), message: one.text }));
          return { messages: shown, ...paging };
        }),
    }),
    tool({
      name: 'report_to_supervisor',
      description: "Files a report of your work in the user's inbox.",
      input: z.strictObject({
        summary: text,
        task_type: label.default('monitoring').describe('A word to find such reports by.'),
        files_processed: z.array(z.string().max(1000)).max(200).default([]),
        status: label.default('completed').describe('Such as completed, failed or blocked.'),
        notes: z.string().max(10_000).default(''),
        agent_name: label.default('Alpha India'),
        wait_seconds: waitSeconds.default(0),
      }),
      effect: 'changes',
      run: ({ summary, wait_seconds: wait, ...details }, call) =>
        withInbox(async (inbox) => {
          const item = await send(inbox, call, 'report', summary, details satisfies ReportDetails);
          return { report_id: item.id, ...outcomeOf(await inbox.waitFor(item, wait, call.signal)) };
        }),
    }),
    tool({
      name: 'view_supervisor_reports',
      description:
        "Gives this project's reports in full, latest first. For the reply to one that is `answered`, give its id to talk_to_human.",
      input: z.strictObject({
        limit: z.int().min(1).max(100).default(10),
        task_type: label.optional().describe('Only reports of this type.'),
        before_id: beforeId,
      }),
      effect: 'reads',
      isUntrusted: true,
      run: ({ limit, task_type: taskType, before_id: before }) =>
        withInbox((inbox, project) => {
          const { items, total } = inbox.history(project, 'report', { limit: limit + 1, before, taskType });
          const { shown, ...paging } = page(items, limit, (one) => ({
            report_id: one.id,
            timestamp: isoUtc(one.createdAt),
            state: one.state,
            summary: one.text,
            ...detailsOf(one),
          }));
          return { total_reports: total, showing: shown.length, reports: shown, ...paging };
        }),
    }),
    ...waterCoolerTools(host),
  ];
}

function replyOf({ id, createdAt, state, reply }: InboxItem): Fields {
  return { message_id: id, timestamp: isoUtc(createdAt), state, reply: reply ?? undefined };
}

function outcomeOf(item: InboxItem): Fields {
  const hints = {
    open: 'No reply yet, which is not consent. It stays in `codex-devpod inbox`; give `message_id` to talk_to_human later.',
    dismissed: 'The user closed it without a reply, which is not consent.',
    answered: undefined,
  };
  return { ...replyOf(item), hint: hints[item.state] };
}

function page(
  items: InboxItem[],
  limit: number,
  show: (item: InboxItem) => Fields,
): { shown: Fields[]; next_before_id?: number } {
  const { items: shown } = pageOf(items.slice(0, limit).map(show), 0);
  return shown.length < items.length ? { shown, next_before_id: items[shown.length - 1]?.id } : { shown };
}
