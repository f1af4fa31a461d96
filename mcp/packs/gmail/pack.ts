import { z } from 'zod';
import { listPage, pageOffset as offset } from '../../frame/results.ts';
import { type Tool, tool, type ToolCall } from '../../frame/tool.ts';
import { accountTools, googleSetup } from '../google/account.ts';
import { GoogleApi } from '../google/api.ts';
import { maxResults, pageToken } from '../google/parameters.ts';
import { checkPermanentDelete, GMAIL, PERMANENT_DELETE } from './account.ts';
import { recipientsIn } from './compose.ts';
import { Mail } from './mail.ts';

export const setup = googleSetup(GMAIL, [PERMANENT_DELETE]);

const id = z.string().min(1).max(256);
const label = id.describe("A label's id or name.");
const query = z.string().max(2000).describe("In Gmail's search syntax, such as `from:ann is:unread newer_than:2d`.");
const line = z.string().refine((text) => !/[\r\n\0]/.test(text), 'Must be one line');
const addresses = line.trim().max(10_000);
const content = { body: z.string().max(500_000), html: z.boolean().default(false).describe('Whether `body` is HTML.') };
const letter = z.strictObject({
  to: addresses.min(1).describe('Addresses, with commas between.'),
  subject: line.max(900),
  ...content,
  cc: addresses.optional(),
  bcc: addresses.optional(),
});

export function makeTools(): Tool[] {
  const api = new GoogleApi(GMAIL);
  const mail = ({ signal }: ToolCall): Mail => new Mail(api, signal);
  const marker = (state: string, change: string): Tool =>
    tool({
      name: `gmail_mark_${state}`,
      description: `Marks a message as ${state}.`,
      input: z.strictObject({ message_id: id }),
      effect: 'changes',
      run: (input, call) => mail(call).relabel(input.message_id, { [change]: ['UNREAD'] }),
    });
  const labeller = (verb: string, description: string): Tool =>
    tool({
      name: `gmail_${verb}_label`,
      description,
      input: z.strictObject({ message_id: id, label_id: label }),
      effect: 'changes',
      run: async (input, call) =>
        mail(call).relabel(input.message_id, { [`${verb}LabelIds`]: await mail(call).labelIds([input.label_id]) }),
    });
  return [
    ...accountTools(api),
    tool({
      name: 'gmail_list_messages',
      description: 'Lists messages, newest first, with their senders, subjects and snippets.',
      input: z.strictObject({
        max_results: maxResults(500, 10),
        query: query.optional(),
        label_ids: z.array(id).max(20).optional().describe('Ids or names. A message must have them all.'),
        include_spam_trash: z.boolean().default(false),
        page_token: pageToken,
      }),
      effect: 'reads',
      isUntrusted: true,
      run: (input, call) => mail(call).list(input),
    }),
    tool({
      name: 'gmail_search',
      description: 'Finds messages, newest first.',
      input: z.strictObject({ query, max_results: maxResults(500, 50), page_token: pageToken }),
      effect: 'reads',
      isUntrusted: true,
      run: (input, call) => mail(call).list(input),
    }),
    tool({
      name: 'gmail_get_message',
      description: "Gives a message's headers, the names of its attachments and a page of its text. It stays unread.",
      input: z.strictObject({
        message_id: id,
        format: z
          .enum(['full', 'html', 'metadata', 'minimal', 'raw'])
          .default('full')
          .describe('`full` gives `body_text`, also for HTML mail; `html` gives `body_html`; `raw` the source.'),
        offset,
      }),
      effect: 'reads',
      isUntrusted: true,
      run: (input, call) => mail(call).read(input.message_id, input.format, input.offset),
    }),
    tool({
      name: 'gmail_get_thread',
      description:
        "Gives a conversation's messages, oldest first, with their text. One with a `next_offset` of its own goes on in gmail_get_message.",
      input: z.strictObject({ thread_id: id, offset }),
      effect: 'reads',
      isUntrusted: true,
      run: (input, call) => mail(call).thread(input.thread_id, input.offset),
    }),
    tool({
      name: 'gmail_send',
      description: 'Sends a new message as the user.',
      input: letter,
      effect: 'sends',
      async preview({ to, cc, bcc }) {
        const recipients = await Promise.all([to, cc, bcc].map((list) => recipientsIn(list)));
        return { recipients: recipients.flat().length };
      },
      run: (input, call) => mail(call).send(input),
    }),
    tool({
      name: 'gmail_reply',
      description:
        "Answers a message in its thread: to its Reply-To, else its sender. An answer to the user's own goes to its recipients.",
      input: z.strictObject({ message_id: id, ...content }),
      effect: 'sends',
      async preview(input, call) {
        const { to, subject } = await mail(call).answerTo(input.message_id);
        return { to: to.map(({ address }) => address).join(', '), subject };
      },
      run: async (input, call) => mail(call).send({ ...input, ...(await mail(call).answerTo(input.message_id)) }),
    }),
    tool({
      name: 'gmail_create_draft',
      description: 'Saves a draft for the user to send.',
      input: letter,
      effect: 'changes',
      run: (input, call) => mail(call).draft(input),
    }),
    tool({
      name: 'gmail_delete',
      description: 'Moves a message to the trash, where it stays for 30 days.',
      input: z.strictObject({
        message_id: id,
        permanent: z.boolean().default(false).describe('Delete it for good. The user must have opted in.'),
      }),
      effect: 'destroys',
      async preview(input, call) {
        if (input.permanent) checkPermanentDelete();
        const { from = '', subject = '' } = await mail(call).read(input.message_id, 'metadata');
        return { from, subject };
      },
      run(input, call) {
        if (input.permanent) checkPermanentDelete();
        return mail(call).delete(input.message_id, input.permanent);
      },
    }),
    marker('read', 'removeLabelIds'),
    marker('unread', 'addLabelIds'),
    labeller('add', 'Puts a label on a message.'),
    labeller('remove', 'Takes a label off a message. Taking INBOX off archives it.'),
    tool({
      name: 'gmail_list_labels',
      description: 'Lists the labels.',
      input: z.strictObject({ offset }),
      effect: 'reads',
      async run(input, call) {
        const labels = (await mail(call).labels()).map(({ id, name, type, ...shown }) => ({
          id,
          name,
          type,
          message_list_visibility: shown.messageListVisibility,
          label_list_visibility: shown.labelListVisibility,
        }));
        return listPage('labels', labels, input.offset);
      },
    }),
  ];
}
