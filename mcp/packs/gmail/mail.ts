import { fallbackOn, usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { namedTextPage, pageOf } from '../../frame/results.ts';
import type { GoogleApi, GoogleRequest } from '../google/api.ts';
import { fittingPage } from '../google/paging.ts';
import { compose, type Mailbox, type MailDraft, recipientsIn } from './compose.ts';
import { contentOf, type GmailMessage, headerOf, rawMessage, summaryOf } from './reading.ts';

const HEADERS = ['From', 'Reply-To', 'To', 'Cc', 'Subject', 'Date', 'Message-ID', 'References', 'In-Reply-To'];
/** Gmail takes mail of 50 MB, and its API encodes that in base64 once more. */
const RAW = { limitBytes: 128 * 2 ** 20, timeoutMs: 120_000 };
const PAGE_MESSAGES = 50;
/** Gmail refuses many concurrent requests. */
const AT_ONCE = 5;
/** A message may be deleted between the list and its reading. */
const skipDeleted = fallbackOn('http-404', undefined);
const BODY_ROOM = 18_000;
const THREAD_BODY_ROOM = 5000;

interface Label {
  id: string;
  name: string;
  type: string;
  messageListVisibility?: string;
  labelListVisibility?: string;
}

interface Search {
  max_results: number;
  query?: string;
  label_ids?: string[];
  include_spam_trash?: boolean;
  page_token?: string;
}

interface Listing {
  messages?: GmailMessage[];
  nextPageToken?: string;
  resultSizeEstimate?: number;
}

/** The user's mail, for one call. */
export class Mail {
  readonly #api: GoogleApi;
  readonly #signal: AbortSignal;

  constructor(api: GoogleApi, signal: AbortSignal) {
    this.#api = api;
    this.#signal = signal;
  }

  async list(search: Search): Promise<Fields> {
    const { query: q, include_spam_trash: includeSpamTrash, page_token: pageToken } = search;
    const labelIds = search.label_ids && (await this.labelIds(search.label_ids));
    const known = new Map<string, Fields>();
    return fittingPage('messages', Math.min(search.max_results, PAGE_MESSAGES), async (maxResults) => {
      const query = { q, labelIds, includeSpamTrash, pageToken, maxResults };
      const page = await this.#request<Listing>(this.#api.url`/messages`, { query });
      const ids = (page.messages ?? []).map(({ id }) => id);
      const unknown = ids.filter((id) => !known.has(id));
      const learn = async (id: string): Promise<unknown> => known.set(id, await this.read(id, 'metadata'));
      const summaries = (): Fields[] => ids.flatMap<Fields>((id) => known.get(id) ?? []);
      // Each message costs quota, so none is read once the page is full.
      while (unknown.length > 0 && pageOf(summaries(), 0).next_offset === undefined)
        await Promise.all(unknown.splice(0, AT_ONCE).map((id) => learn(id).catch(skipDeleted)));
      return { items: summaries(), next_page_token: page.nextPageToken, result_size_estimate: page.resultSizeEstimate };
    });
  }

  async read(id: string, format: string, offset = 0, room = BODY_ROOM): Promise<Fields> {
    if (format === 'metadata' || format === 'minimal') return summaryOf(await this.#get(id, format));
    const message = await this.#get(id, 'raw');
    const { fields, body } =
      format === 'raw'
        ? { fields: { id }, body: rawMessage(message).toString() }
        : await contentOf(message, format === 'html');
    const name = { raw: 'raw', html: 'body_html' }[format] ?? 'body_text';
    return { ...fields, ...namedTextPage(name, body, offset, room) };
  }

  async thread(id: string, offset: number): Promise<Fields> {
    const query = { format: 'minimal' };
    const { messages = [] } = await this.#request<Listing>(this.#api.url`/threads/${id}`, { query });
    const unread = messages.slice(offset);
    const read: Fields[] = [];
    while (unread.length > 0 && pageOf(read, 0).next_offset === undefined) {
      const batch = unread.splice(0, AT_ONCE).map(({ id }) => this.read(id, 'full', 0, THREAD_BODY_ROOM));
      read.push(...(await Promise.all(batch)));
    }
    const { items } = pageOf(read, 0);
    const next = offset + items.length < messages.length ? offset + items.length : undefined;
    return { thread_id: id, total: messages.length, messages: items, next_offset: next };
  }

  /** The headers of a reply. A reply to the user's own message goes to its recipients, as in Gmail. */
  async answerTo(id: string): Promise<Omit<MailDraft, 'body' | 'html'> & { to: Mailbox[]; threadId: string }> {
    const [message, { decodeWords }] = await Promise.all([this.#get(id, 'metadata'), import('postal-mime')]);
    const header = (name: string): string => headerOf(message, name)?.replaceAll(/[\r\n]+/g, '') ?? '';
    const idsIn = (name: string): string[] => header(name).match(/<[^<>\s]+>/g) ?? [];
    const list = message.labelIds?.includes('SENT') ? header('to') : header('reply-to') || header('from');
    const to = (await recipientsIn(list)).map(({ name, address }) => ({ name: decodeWords(name), address }));
    if (to.length === 0) throw usageFailure('That message names no one to reply to.', 'Use gmail_send.');
    const original = decodeWords(header('subject'));
    const subject = /^re:/i.test(original) ? original : `Re: ${original}`;
    const [inReplyTo] = idsIn('message-id');
    const references = [...idsIn(header('references') ? 'references' : 'in-reply-to'), ...idsIn('message-id')];
    return { to, subject, inReplyTo, references, threadId: message.threadId };
  }

  async send(letter: MailDraft & { threadId?: string }): Promise<Fields> {
    const json = { raw: await compose(letter), threadId: letter.threadId };
    const { id, threadId, labelIds } = await this.#post<GmailMessage>(this.#api.url`/messages/send`, json);
    return { id, thread_id: threadId, label_ids: labelIds };
  }

  async draft(letter: MailDraft): Promise<Fields> {
    const json = { message: { raw: await compose(letter) } };
    const { id, message } = await this.#post<{ id: string; message: GmailMessage }>(this.#api.url`/drafts`, json);
    return { id, message_id: message.id, thread_id: message.threadId };
  }

  async delete(id: string, isPermanent: boolean): Promise<Fields> {
    if (isPermanent)
      await this.#api.send({ url: this.#api.url`/messages/${id}`, method: 'DELETE', signal: this.#signal });
    else await this.#post(this.#api.url`/messages/${id}/trash`);
    return { id, action: isPermanent ? 'permanently_deleted' : 'trashed' };
  }

  async relabel(id: string, change: { addLabelIds?: string[]; removeLabelIds?: string[] }): Promise<Fields> {
    // Gmail empties both labels after 30 days, so adding one would delete without approval.
    if (change.addLabelIds?.some((label) => label === 'TRASH' || label === 'SPAM'))
      throw usageFailure('That label would delete the message.', 'Use gmail_delete.');
    const { labelIds: labels = [] } = await this.#post<GmailMessage>(this.#api.url`/messages/${id}/modify`, change);
    return { id, labels };
  }

  async labels(): Promise<Label[]> {
    return (await this.#request<{ labels?: Label[] }>(this.#api.url`/labels`)).labels ?? [];
  }

  /** Resolves labels that are given by id or by name. */
  async labelIds(given: string[]): Promise<string[]> {
    const labels = await this.labels();
    const folded = (text: string): string => text.normalize().toLowerCase();
    return given.map((text) => {
      const label = labels.find(({ id }) => id === text) ?? labels.find(({ name }) => folded(name) === folded(text));
      if (label) return label.id;
      throw usageFailure(`There is no label "${text}".`, 'Choose one from gmail_list_labels.');
    });
  }

  #get(id: string, format: string): Promise<GmailMessage> {
    const query = { format, metadataHeaders: format === 'metadata' ? HEADERS : undefined };
    return this.#request(this.#api.url`/messages/${id}`, { query, ...(format === 'raw' && RAW) });
  }

  #post<Result>(url: string, json?: Fields): Promise<Result> {
    return this.#request(url, { method: 'POST', json });
  }

  #request<Result>(url: string, request: Partial<GoogleRequest> = {}): Promise<Result> {
    return this.#api.json({ ...request, url, signal: this.#signal });
  }
}
