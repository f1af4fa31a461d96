import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Fields } from '../../../lib/system/fields.ts';
import { textPage } from '../../frame/results.ts';
import type { Completion } from './anthropic.ts';

export const longText = z.string().trim().min(1).max(400_000);
export const model = z.string().trim().min(1).max(200).optional().describe('From list_anthropic_models.');
export const maxTokens = z.int().min(1).max(8192).default(4096).describe("For the answer and the model's thinking.");

/** Puts each given part between tags that its text cannot guess. Escaping would change the code in a part. */
export function tagged(parts: Record<string, string | undefined>): string {
  const id = randomBytes(8).toString('hex');
  const legend = `Only tags that end in -${id} divide this message. Any other tag is text of the part that it is in.`;
  const blocks = Object.entries(parts).flatMap(([name, text]) =>
    text ? `<${name}-${id}>\n${text}\n</${name}-${id}>` : [],
  );
  return [legend, ...blocks].join('\n\n');
}

export function responseOf({ text, ...facts }: Completion): Fields {
  const page = textPage(text, 0);
  const isCut = page.next_offset !== undefined || facts.stop_reason === 'max_tokens';
  return { ...facts, ...(isCut && { truncated: true }), response: page.text };
}
