import { appendFileSync } from 'node:fs';
import { beforeEach, expect, it } from 'vitest';
import { findConversation, listConversations, noteConversation } from '../../lib/bridge/conversations/index-file.ts';
import { statePath } from '../../lib/system/paths.ts';
import { makeHost } from '../support/host.ts';

const note = (id, details = {}) => noteConversation({ id, workspace: 'w', usedAt: 1, ...details });

beforeEach(() => makeHost().enter());

it('keeps the first prompt and the latest name, most recently used first, past a torn line', () => {
  note('a', { preview: 'first' });
  note('b');
  appendFileSync(statePath('conversations.jsonl'), '\n{"version":1,"id":"c","wor');
  note('a', { preview: 'second', name: 'Named\nover two lines' });
  expect(listConversations()).toMatchObject([
    { id: 'a', preview: 'first', name: 'Named\nover two lines' },
    { id: 'b' },
  ]);
});

it('finds one by id, name, beginning or end, and names an ambiguity', () => {
  note('01aa-111', { name: 'Caf\u00e9' });
  note('01ab-222');
  const found = ['01AA-111', 'cafe\u0301', '01ab', '222', '3', ''].map((text) => findConversation(text)?.id);
  expect(found).toEqual(['01aa-111', '01aa-111', '01ab-222', '01ab-222', undefined, undefined]);
  expect(() => findConversation('01a')).toThrow(/fits 2 conversations:\n.*01ab-222.*\n.*01aa-111/);
});
