import { z } from 'zod';
import { type Fields, fieldsOf } from '../../../lib/system/fields.ts';
import { type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import { callSlack, SLACK_URL, TOKEN } from './api.ts';
import { channel, channelId } from './channels.ts';
import { messageInput, post } from './post.ts';
import { shareFile } from './upload.ts';

const file = z.string().max(4096).describe('A file in the workspace.');
const comment = z.string().max(3000).optional().describe('Plain text to show with it.');

export const setup: PackSetup = { needs: [TOKEN, SLACK_URL] };

export function makeTools(): Tool[] {
  return [
    tool({
      name: 'slack_send_message',
      description:
        "Posts plain text to Slack, exactly as written: no formatting and no mentions. Over 4,000 characters, it becomes several messages. Gives the first one's `ts`.",
      input: messageInput,
      effect: 'sends',
      run: (message, { signal }) => post(message, signal),
    }),
    tool({
      name: 'slack_send_image',
      description: 'Shares an image from the workspace in Slack.',
      input: z.strictObject({ channel, image_path: file, text: comment }),
      effect: 'sends',
      run: ({ channel, image_path: file, text }, call) => shareFile({ channel, file, comment: text }, call),
    }),
    tool({
      name: 'slack_upload_file',
      description: 'Shares a file from the workspace in Slack, up to 1 GB.',
      input: z.strictObject({ channel, file_path: file, title: z.string().max(255).optional(), comment }),
      effect: 'sends',
      run: ({ file_path: file, ...rest }, call) => shareFile({ file, ...rest }, call),
    }),
    tool({
      name: 'slack_get_user',
      description: "Gives a Slack user's names, title, status and time zone.",
      input: z.strictObject({ user_id: z.string().trim().min(1).max(30).describe('Such as `U012AB3CD`.') }),
      effect: 'reads',
      isUntrusted: true,
      async run({ user_id }, { signal }) {
        const { user } = await callSlack<{ user: Fields }>('users.info', { user: user_id }, signal);
        const profile = pick(fieldsOf(user.profile), ['display_name', 'title', 'email', 'status_text']);
        return { user: { ...pick(user, ['id', 'name', 'real_name', 'tz', 'is_bot', 'deleted']), ...profile } };
      },
    }),
    tool({
      name: 'slack_get_channel',
      description: "Gives a Slack channel's id, topic, purpose and size, and whether the app is in it.",
      input: z.strictObject({ channel_id: channel.describe("A channel's id or name.") }),
      effect: 'reads',
      isUntrusted: true,
      async run({ channel_id: given }, { signal }) {
        const fields = { channel: await channelId(given, signal), include_num_members: true };
        const { channel } = await callSlack<{ channel: Fields }>('conversations.info', fields, signal);
        const facts = pick(channel, ['id', 'name', 'is_private', 'is_archived', 'is_member', 'num_members']);
        return {
          channel: { ...facts, topic: fieldsOf(channel.topic).value, purpose: fieldsOf(channel.purpose).value },
        };
      },
    }),
  ];
}

function pick(fields: Fields, names: string[]): Fields {
  return Object.fromEntries(names.map((name) => [name, fields[name]]));
}
