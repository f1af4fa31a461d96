import { hasCode, messageOf } from '../system/errors.ts';
import { type Fields, objectsOf } from '../system/fields.ts';
import { generate, withoutEndMarkers } from './generate.ts';
import { isCodexContext, itemText } from './items.ts';
import { isGlm, type RemoryModel } from './model.ts';
import { descriptions, keyOf } from './store.ts';

const INLINE_IMAGE = /^data:image\/[\w.+-]+;base64,/;
const QUESTION_CHARACTERS = 4000;
const SAMPLING = { temperature: 0, max_new_tokens: 2048 };
const TASK = 'Describe this image for an agent that cannot see it. Copy its text exactly, and invent nothing.';

/** A memory holds no image tokens, so each image is replaced by a description that serves the user's request. */
export async function describeImages(model: RemoryModel, items: Fields[], signal: AbortSignal): Promise<Fields[]> {
  const described: Fields[] = [];
  let asker: Fields = {};
  for (const item of items) {
    if (item.role === 'user' && !isCodexContext(item)) asker = item;
    if (!hasImage(item)) {
      described.push(item);
      continue;
    }
    const parts: Fields[] = [];
    for (const part of partsOf(item)) {
      const text = isImage(part) && (await describe(model, part.image_url, itemText(asker), signal));
      parts.push(text ? { type: 'input_text', text } : part);
    }
    described.push({ ...item, [item.content ? 'content' : 'output']: parts });
  }
  return described;
}

export function hasImage(item: Fields): boolean {
  return partsOf(item).some(isImage);
}

/** An unusable image is replaced by a note, since it stays in the history and would fail every later turn. */
async function describe(model: RemoryModel, url: unknown, question: string, signal: AbortSignal): Promise<string> {
  if (isGlm(model.info)) return leftOut(model, 'this model takes no images.');
  // The service would fetch any other address, or read any path, on its own machine.
  if (typeof url !== 'string' || !INLINE_IMAGE.test(url)) return leftOut(model, 'only attached files are read.');
  const key = keyOf([model.identity, question, url]);
  const saved = descriptions.get(key);
  if (saved !== undefined) return saved;
  const asked = question && `\nInclude all that bears on this request:\n${question.slice(0, QUESTION_CHARACTERS)}`;
  const text = model.format.imagePrompt(TASK + asked.toWellFormed());
  try {
    const seen = await generate(model.service, { text, image_data: [url], sampling_params: SAMPLING }, signal);
    const description = `[An image, as you described it]\n${withoutEndMarkers(seen.text)}`;
    descriptions.set(key, description);
    descriptions.trim();
    return description;
  } catch (error) {
    if (hasCode(error, 'http-400', 'http-413')) return leftOut(model, messageOf(error));
    throw error;
  }
}

function leftOut(model: RemoryModel, reason: string): string {
  model.warn(`An image was left out: ${reason}`);
  return `[An image was left out: ${reason}]`;
}

function partsOf({ content, output }: Fields): Fields[] {
  return objectsOf(content ?? output);
}

function isImage({ type }: Fields): boolean {
  return type === 'input_image';
}
