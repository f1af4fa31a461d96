import { hasCode } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { clipped } from '../google/paging.ts';

const SHOWN_ATTACHMENTS = 20;
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" };

export interface GmailMessage {
  id: string;
  threadId: string;
  labelIds?: string[];
  snippet?: string;
  sizeEstimate?: number;
  payload?: { headers?: { name: string; value: string }[] };
  raw?: string;
}

export function headerOf({ payload }: GmailMessage, wanted: string): string | undefined {
  return payload?.headers?.find(({ name }) => name.toLowerCase() === wanted)?.value;
}

export async function summaryOf(message: GmailMessage): Promise<Fields> {
  const { decodeWords } = await import('postal-mime');
  const header = (name: string, most: number): string | undefined => {
    const value = headerOf(message, name);
    return clipped(value && decodeWords(value), most);
  };
  return {
    id: message.id,
    thread_id: message.threadId,
    from: header('from', 400),
    reply_to: header('reply-to', 400),
    to: header('to', 1500),
    cc: header('cc', 1500),
    subject: header('subject', 1000),
    date: header('date', 100),
    snippet: message.snippet?.replaceAll(/&#?\w+;/g, (entity) => ENTITIES[entity] ?? entity),
    labels: message.labelIds ?? [],
  };
}

/** Parses a message from its raw form, whose bytes are in the charsets that it declares. */
export async function contentOf(message: GmailMessage, wantsHtml = false): Promise<{ fields: Fields; body: string }> {
  const { default: PostalMime } = await import('postal-mime');
  const { headers, attachments, text, html = '' } = await PostalMime.parse(rawMessage(message));
  const payload = { headers: headers.map(({ key, value }) => ({ name: key, value })) };
  const files = attachments.slice(0, SHOWN_ATTACHMENTS).map(({ filename, mimeType, content }) => ({
    filename: clipped(filename ?? undefined, 150),
    mime_type: clipped(mimeType, 100),
    size: Buffer.byteLength(content),
  }));
  const fields = {
    ...(await summaryOf({ ...message, payload })),
    snippet: undefined,
    size_estimate: message.sizeEstimate,
    has_html: html !== '',
    attachments: files,
    more_attachments: attachments.length - files.length || undefined,
  };
  return { fields, body: wantsHtml ? html : text?.trim() ? text : await markdownOf(html) };
}

export function rawMessage({ raw = '' }: GmailMessage): Buffer {
  return Buffer.from(raw, 'base64url');
}

async function markdownOf(html: string): Promise<string> {
  const { toMarkdown } = await import('../web/markdown.ts');
  try {
    // Pictures in mail are mostly spacers and trackers, with long addresses.
    return toMarkdown(html.replaceAll(/<img\b[^<>]*>/gi, ''), new URL('about:blank'), false).text;
  } catch (error) {
    // One such message must not make its whole thread unreadable.
    if (hasCode(error, 'too-complex')) return '[Its HTML is too complex to turn into text. Use the format `html`.]';
    throw error;
  }
}
