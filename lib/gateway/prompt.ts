import { z } from 'zod';
import { hexDigest } from '../system/digest.ts';
import { invalidRequest } from './api-error.ts';

const textPart = z.object({ type: z.literal('text'), text: z.string() });

export const messagesSchema = z.array(
  z.object({
    role: z.enum(['system', 'developer', 'user', 'assistant']),
    content: z
      .union([z.string(), z.array(textPart)], 'only text is supported: a string, or parts of type "text"')
      .transform((content) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'))),
  }),
);

export type ChatMessage = z.infer<typeof messagesSchema>[number];

/** One prompt for a list of messages. Each text is kept as it is, and none can pass for another role's message. */
export function chatPromptOf(all: ChatMessage[], isContinued: boolean): string {
  const unanswered = all.slice(all.findLastIndex(({ role }) => role === 'assistant') + 1);
  if (!unanswered.some(({ role, content }) => role === 'user' && content.trim() !== '')) {
    throw invalidRequest(
      'There is nothing to answer: give a prompt, or end the messages with text from the user.',
      'messages',
    );
  }
  // Codex remembers the rest of its own conversation.
  const messages = isContinued ? unanswered : all;
  const texts = messages.map(({ content }) => content).join('\n');
  if (messages.length === 1) return texts;
  const tag = /<\s?\/?\s?message/i.test(texts) ? `message-${hexDigest(texts, 16)}` : 'message';
  return [
    `Each "${tag}" element below is one message of a chat. Answer the user's last, as the assistant.`,
    ...messages.map(({ role, content }) => `<${tag} role="${role}">\n${content}\n</${tag}>`),
  ].join('\n\n');
}
