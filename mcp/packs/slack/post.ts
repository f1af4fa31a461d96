import { z } from 'zod';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { callSlack } from './api.ts';
import { channel, channelId } from './channels.ts';

const TEXT_CHARACTERS = 40_000;
/** Slack splits a longer message wherever the count ends, and gives the `ts` of only one piece. */
const MESSAGE_CHARACTERS = 4000;
/** These options turn off formatting, mentions, and Slack's visits to links. */
const AS_TEXT = { mrkdwn: false, parse: 'none', link_names: false, unfurl_links: false, unfurl_media: false };

export const messageInput = z.strictObject({
  channel,
  text: z
    .string()
    .max(TEXT_CHARACTERS)
    .refine((text) => text.trim() !== '', 'Must not be blank'),
  thread_ts: z
    .string()
    .regex(/^\d{1,12}\.\d{6}$/, 'Expected a `ts` such as "1712345678.123456"')
    .optional()
    .describe('The `ts` of the message to reply to.'),
});
type Message = z.output<typeof messageInput>;

/** A long text goes as several messages, in order. */
export async function post({ channel: given, text, thread_ts }: Message, signal: AbortSignal): Promise<Fields> {
  const [channel, parts] = [await channelId(given, signal), partsOf(text)];
  const posted: Fields[] = [];
  for (const part of parts) {
    try {
      posted.push(
        await callSlack<Fields>('chat.postMessage', { channel, text: escaped(part), thread_ts, ...AS_TEXT }, signal),
      );
    } catch (cause) {
      if (posted.length === 0 || !(cause instanceof Failure)) throw cause;
      const progress = `${posted.length} of ${parts.length} messages were posted. The rest begins ${JSON.stringify(part.slice(0, 80).toWellFormed())}.`;
      throw new Failure(cause.code, `${cause.message} ${progress}`, { fix: `${cause.fix} Send only the rest.`, cause });
    }
  }
  return { channel: posted[0]?.channel, ts: posted[0]?.ts, messages: parts.length > 1 ? parts.length : undefined };
}

/** Splits a text into parts that fit once escaped, at a line break or a space if a part's second half has one. */
function partsOf(text: string): string[] {
  const parts: string[] = [];
  let rest = text;
  while (escaped(rest).length > MESSAGE_CHARACTERS) {
    let size = 0;
    const characters = [...rest];
    const count = characters.findIndex((character) => (size += escaped(character).length) > MESSAGE_CHARACTERS);
    const fitting = characters.slice(0, count).join('');
    const ends = ['\n', ' '].map((gap) => fitting.lastIndexOf(gap) + 1);
    const end = ends.find((index) => index > fitting.length / 2) ?? fitting.length;
    parts.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  // Blank parts are dropped, since they make no message.
  return parts.length > 0 ? [...parts, rest].filter((part) => part.trim()) : [text];
}

/** Escapes the angle brackets in which Slack writes mentions and links. */
function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
