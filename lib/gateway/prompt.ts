import { z } from 'zod';
import { hexDigest } from '../system/digest.ts';
import { invalidRequest } from './api-error.ts';
import { arraySchema } from './body.ts';

export interface ChatMessage {
  role: 'system' | 'developer' | 'user' | 'assistant' | 'tool';
  content: string;
}

const textPart = z.object({ type: z.enum(['text', 'input_text', 'output_text']), text: z.string() });
const functionCall = z.object({ name: z.string(), arguments: z.string() });
const customCall = z.object({ name: z.string(), input: z.string() });

export const textSchema = z
  .union([z.string(), arraySchema(textPart)], 'only text is supported: a string, or parts of type "text"')
  .transform((content) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('\n')));

const toolCallSchema = z.union([
  z
    .object({ id: z.string(), function: functionCall })
    .transform(({ id, function: call }) => callText(id, call.name, call.arguments)),
  z
    .object({ id: z.string(), custom: customCall })
    .transform(({ id, custom }) => callText(id, custom.name, custom.input)),
]);

/** The messages of Chat Completions. Calls of the client's own tools, and their results, become text. */
export const messagesSchema = arraySchema(
  z
    .object({
      role: z.enum(['system', 'developer', 'user', 'assistant', 'tool']),
      content: textSchema.nullish(),
      tool_calls: arraySchema(toolCallSchema).nullish(),
      tool_call_id: z.string().nullish(),
    })
    .transform(({ role, content, tool_calls: calls, tool_call_id: callId }): ChatMessage => {
      const text = [content, ...(calls ?? [])].filter(Boolean).join('\n');
      return { role, content: callId ? resultText(callId, text) : text };
    }),
);

export function callText(callId: string, name: string, input: string): string {
  return `Call ${callId} of the chat client's tool ${name}: ${input}`;
}

export function resultText(callId: string, output: string): string {
  return `Result of call ${callId}: ${output}`;
}

/** One prompt for a list of messages. Each text is kept as it is, and none can pass for another role's message. */
export function chatPromptOf(all: ChatMessage[], isContinued: boolean): string {
  const unanswered = all.slice(all.findLastIndex(({ role }) => role === 'assistant') + 1);
  if (!unanswered.some(({ role, content }) => ['user', 'tool'].includes(role) && content.trim() !== '')) {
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
