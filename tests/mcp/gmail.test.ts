// The stand-in follows the discovery document gmail.v1: see tests/support/google.ts.
import fc from 'fast-check';
import PostalMime from 'postal-mime';
import { expect, it, vi } from 'vitest';
import { compose } from '../../mcp/packs/gmail/compose.ts';
import { failing, notFound, paged, pagesOf, serveGoogle } from '../support/google.ts';

const LABELS = [
  ...['INBOX', 'UNREAD', 'TRASH'].map((id) => ({ id, name: id, type: 'system' })),
  { id: 'Label_7', name: 'Reçus', type: 'user' },
];
const parsed = (raw) => PostalMime.parse(Buffer.from(raw, 'base64url'));
const letter = { to: 'ann@example.com', subject: 'Hello', body: 'Text' };

function mail(id, headers = {}, body = 'Text', labelIds = ['INBOX', 'UNREAD']) {
  const all = Object.entries({
    From: 'ann@example.com',
    Subject: 'Plan',
    'Message-Id': `<${id}@example.com>`,
    ...headers,
  });
  const source = `${all.map((pair) => pair.join(': ')).join('\r\n')}\r\n\r\n${body}`;
  const raw = Buffer.from(source, 'latin1').toString('base64url');
  return {
    id,
    threadId: 't1',
    labelIds,
    snippet: 'It&#39;s',
    raw,
    headers: all.map(([name, value]) => ({ name, value })),
  };
}

async function setUp(initial = [mail('m1')], handlers = {}) {
  const messages = new Map(initial.map((message) => [message.id, message]));
  const ids = () => [...messages.keys()].map((id) => ({ id, threadId: 't1' }));
  const on = (handle) => (request) =>
    messages.has(request.ids[0]) ? handle(messages.get(request.ids[0]), request) : notFound;
  const google = await serveGoogle({
    'messages.list': ({ query }) =>
      query.get('q') === 'none'
        ? { json: { resultSizeEstimate: 0 } }
        : paged(query, 'messages', [...ids(), { id: 'gone' }], 500),
    'messages.get': on(({ raw, headers, ...message }, { query }) => {
      const wanted = query.getAll('metadataHeaders').map((name) => name.toLowerCase());
      const payload = { headers: headers.filter(({ name }) => wanted.includes(name.toLowerCase())) };
      return { json: { ...message, ...{ raw: { raw }, metadata: { payload } }[query.get('format')] } };
    }),
    'messages.send': ({ json }) => ({ json: { id: 'sent', threadId: json.threadId ?? 't2', labelIds: ['SENT'] } }),
    'messages.trash': on((message) => ({ json: Object.assign(message, { labelIds: ['TRASH'] }) })),
    'messages.delete': on(({ id }) => messages.delete(id) && { status: 204 }),
    'messages.modify': on((message, { json: { addLabelIds = [], removeLabelIds = [] } }) => {
      message.labelIds = [...message.labelIds, ...addLabelIds].filter((id) => !removeLabelIds.includes(id));
      return { json: message };
    }),
    'threads.get': ({ ids: [id] }) => (id === 't1' ? { json: { id, messages: ids() } } : notFound),
    'drafts.create': () => ({ json: { id: 'r1', message: { id: 'd1', threadId: 't3' } } }),
    'labels.list': () => ({ json: { labels: LABELS } }),
    ...handlers,
  });
  await google.grant('gmail', ['gmail.modify']);
  return {
    google,
    messages,
    sent: () => parsed(google.last('messages.send').json.raw),
    ...(await google.connect('gmail')),
  };
}

it('lists and searches every message, though pages shrink and one is deleted meanwhile', async () => {
  const all = Array.from({ length: 14 }, (_, n) =>
    mail(`m${n}`, { Subject: '=?iso-8859-1?q?Caf=E9?=', To: 'bo@example.com, '.repeat(200) }),
  );
  const { call, google } = await setUp(all);
  const pages = await pagesOf(call, 'gmail_search', { query: 'from:ann' });
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flatMap((page) => page.messages.map(({ id }) => id))).toEqual(all.map(({ id }) => id));
  const { messages } = await call('gmail_list_messages', { max_results: 1, label_ids: ['inbox', 'reçus'] });
  expect(messages).toMatchObject([{ subject: 'Café', snippet: "It's", from: 'ann@example.com' }]);
  expect(google.last('messages.list').query.getAll('labelIds')).toEqual(['INBOX', 'Label_7']);
  expect((await call('gmail_search', { query: 'none' })).messages).toEqual([]);
});

it('reads charsets, mail with only HTML, attachments and long bodies', async () => {
  const html =
    '<html><head><style>p{color:red}</style></head><body><p>A &amp; <a href="https://example.com">b</a><img src="https://example.com/t.gif"></p>';
  const parts = `--b\r\nContent-Type: text/html\r\n\r\n${html}\r\n--b\r\nContent-Type: application/pdf; name=a.pdf\r\nContent-Transfer-Encoding: base64\r\n\r\nAAAA\r\n--b--`;
  const long = '"\x01 line\n'.repeat(5000);
  const { call } = await setUp([
    mail('latin', { 'Content-Type': 'text/plain; charset=iso-8859-2' }, '\xa3\xf3d\xbc'),
    mail('html', { 'Content-Type': 'multipart/mixed; boundary=b' }, parts),
    mail('long', {}, long),
    mail('deep', { 'Content-Type': 'text/html' }, '<div>'.repeat(1000)),
  ]);
  const read = (message_id, format) => call('gmail_get_message', { message_id, format });
  expect((await read('latin')).body_text.trim()).toBe('Łódź');
  expect(await read('html')).toMatchObject({
    ...{ body_text: 'A & [b](https://example.com/)', attachments: [{ filename: 'a.pdf', size: 3 }], subject: 'Plan' },
  });
  expect((await read('html', 'html')).body_html).toContain(html);
  expect((await read('html', 'raw')).raw).toContain(parts);
  expect(await read('html', 'minimal')).not.toHaveProperty('subject');
  expect(
    (await pagesOf(call, 'gmail_get_message', { message_id: 'long' })).map((page) => page.body_text).join(''),
  ).toBe(long);
  expect((await read('deep')).body_text).toContain('too complex');
  await expect(read('missing')).rejects.toThrow('Check the id');
});

it('gives a whole thread in order', async () => {
  const all = Array.from({ length: 7 }, (_, n) => mail(`m${n}`, {}, `${n}`.repeat(6000)));
  const pages = await pagesOf((await setUp(all)).call, 'gmail_get_thread', { thread_id: 't1' });
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flatMap(({ messages }) => messages.map(({ body_text: text }) => text[0])).join('')).toBe('0123456');
  expect(pages[0].messages[0].next_offset).toBeGreaterThan(0);
});

it('sends and drafts, to every recipient or to none', async () => {
  const { call, google, sent, questions } = await setUp();
  const full = {
    to: '"Lee, Åse" <ase@example.com>, bo@example.com',
    bcc: 'cy@example.com',
    subject: 'Blåbær 🫐',
    body: '<p>Æ</p>',
    html: true,
  };
  expect(await call('gmail_send', full)).toEqual({ id: 'sent', thread_id: 't2', label_ids: ['SENT'] });
  expect(await sent()).toMatchObject({
    to: [{ name: 'Lee, Åse', address: 'ase@example.com' }, { address: 'bo@example.com' }],
    ...{ bcc: [{ address: 'cy@example.com' }], subject: full.subject, html: '<p>Æ</p>\n' },
  });
  expect(await call('gmail_create_draft', letter)).toMatchObject({ id: 'r1' });
  expect(await parsed(google.last('drafts.create').json.message.raw)).toMatchObject({
    subject: 'Hello',
    text: 'Text\n',
  });
  await expect(call('gmail_send', { ...letter, subject: 'Hi\r\nBcc: eve@example.com' })).rejects.toThrow('one line');
  for (const to of ['ann@example.com, bob', 'ann@example.com bo@example.com', ','])
    await expect(call('gmail_send', { ...letter, to }), to).rejects.toThrow('not a mail address');
  expect(questions).toHaveLength(1);
});

it('never repeats a send', async () => {
  const { call, google } = await setUp([], { 'messages.send': () => failing(503, 'backendError') });
  await expect(call('gmail_send', letter)).rejects.toThrow('503');
  expect(google.calls).toHaveLength(1);
});

it('keeps any subject, name and body as text', async () => {
  const pieces = fc.constantFrom(
    '=?utf-8?q?x?=',
    'Bcc: eve@example.com',
    '"',
    ',',
    '<',
    '\\',
    ' ',
    'é',
    '🫐',
    'x'.repeat(80),
  );
  const text = fc.array(fc.oneof(pieces, fc.string()), { maxLength: 6 }).map((all) => `a${all.join('')}z`);
  const property = fc.asyncProperty(text, text, async (subject, name) => {
    const body = `${name}\n\n.\n${subject}\n`;
    const message = await parsed(
      await compose({ to: [{ name: `${name}\r\nCc: eve@example.com`, address: 'ann@example.com' }], subject, body }),
    );
    expect(message).toMatchObject({ subject, to: [{ address: 'ann@example.com' }], text: body });
    expect([message.cc, message.bcc]).toEqual([undefined, undefined]);
  });
  await fc.assert(property, { seed: 7, numRuns: 100 });
});

it('replies in the thread, to the right person, whom the question names', async () => {
  const { call, sent, questions } = await setUp([
    mail('m1', { 'Reply-To': '=?utf-8?q?List=2C_=C3=85?= <list@example.com>', References: '<m0@example.com>' }),
    mail('own', { To: 'bo@example.com', Subject: 'RE: Plan' }, 'Text', ['SENT']),
  ]);
  expect(await call('gmail_reply', { message_id: 'm1', body: 'Yes' })).toMatchObject({ thread_id: 't1' });
  expect(await sent()).toMatchObject({
    ...{ to: [{ name: 'List, Å', address: 'list@example.com' }], subject: 'Re: Plan' },
    ...{ inReplyTo: '<m1@example.com>', references: '<m0@example.com> <m1@example.com>' },
  });
  expect(questions[0]).toContain('to: list@example.com');
  await call('gmail_reply', { message_id: 'own', body: 'Also' });
  expect(await sent()).toMatchObject({ to: [{ address: 'bo@example.com' }], subject: 'RE: Plan' });
});

it('marks and labels, but does not delete by a label', async () => {
  const { call } = await setUp();
  const labelsAfter = async (tool, label_id) => (await call(tool, { message_id: 'm1', label_id })).labels;
  expect((await call('gmail_list_labels')).labels).toEqual(LABELS);
  expect(await labelsAfter('gmail_mark_read')).toEqual(['INBOX']);
  expect(await labelsAfter('gmail_mark_unread')).toEqual(['INBOX', 'UNREAD']);
  expect(await labelsAfter('gmail_add_label', 'Reçus')).toContain('Label_7');
  expect(await labelsAfter('gmail_remove_label', 'INBOX')).toEqual(['UNREAD', 'Label_7']);
  await expect(labelsAfter('gmail_add_label', 'trash')).rejects.toThrow('Use gmail_delete');
  await expect(labelsAfter('gmail_add_label', 'Other')).rejects.toThrow('no label "Other"');
});

it('deletes for good only after an opt-in and a sign-in with it', async () => {
  const { call, google, messages, questions } = await setUp();
  const remove = (permanent) => call('gmail_delete', { message_id: 'm1', permanent });
  await expect(remove(true)).rejects.toThrow('GOOGLE_GMAIL_PERMANENT_DELETE=yes');
  vi.stubEnv('GOOGLE_GMAIL_PERMANENT_DELETE', 'yes');
  await expect(remove(true)).rejects.toThrow('Nothing was deleted');
  expect(await remove(false)).toEqual({ id: 'm1', action: 'trashed' });
  expect(messages.get('m1').labelIds).toEqual(['TRASH']);
  expect(questions).toEqual([expect.stringContaining('subject: Plan')]);
  await google.grant('gmail', ['gmail.modify', 'https://mail.google.com/']);
  expect(await remove(true)).toEqual({ id: 'm1', action: 'permanently_deleted' });
  expect(messages.size).toBe(0);
});

it('reads no more messages than a page holds, give or take a batch', async () => {
  const { call, google } = await setUp(
    Array.from({ length: 50 }, (_, n) => mail(`m${n}`, { Subject: 's'.repeat(900) })),
  );
  const { messages } = await call('gmail_search', { query: 'from:ann' });
  expect(messages).toHaveLength(15);
  expect(google.calls.filter(({ name }) => name === 'messages.get')).toHaveLength(20);
});

it('waits out a rate limit that comes as 403, but sends nothing twice', async () => {
  const limit = failing(403, 'userRateLimitExceeded');
  const answers = [limit, { json: { id: 'm1' } }];
  const { call, google } = await setUp(undefined, {
    'messages.get': ({ ids: [id] }) => (id === 'm1' ? answers.shift() : notFound),
    'messages.send': () => limit,
  });
  expect((await call('gmail_search', { query: 'from:ann' })).messages).toMatchObject([{ id: 'm1' }]);
  await expect(call('gmail_send', letter)).rejects.toThrow('Try again in a minute');
  expect(google.calls.filter(({ name }) => name === 'messages.send')).toHaveLength(1);
});
