import { appendFileSync } from 'node:fs';
import { Failure } from '../../system/errors.ts';
import { readText, saving } from '../../system/files.ts';
import { statePath } from '../../system/paths.ts';

const FORMAT_VERSION = 1;

/** Codex stores the conversation itself. We note where it ran, which Codex cannot know. */
export interface Conversation {
  id: string;
  /** The workspace's key. */
  workspace: string;
  /** Given by the user or the TUI. */
  name?: string;
  /** The start of the first prompt. */
  preview?: string;
  /** Milliseconds since 1970. */
  usedAt: number;
}

/** Adds a line to the index. Appending is atomic, so any number of bridges can share the file with no lock. */
export function noteConversation(conversation: Conversation): void {
  const file = indexFile();
  // The leading line break cuts off whatever a full disk left of an earlier line.
  const line = `\n${JSON.stringify({ version: FORMAT_VERSION, ...conversation })}`;
  saving(file, () => appendFileSync(file, line, { mode: 0o600 }));
}

/** Most recently used first. */
export function listConversations(): Conversation[] {
  const byId = new Map<string, Conversation>();
  for (const line of (readText(indexFile()) ?? '').split('\n')) {
    const entry = parseEntry(line);
    if (!entry) continue;
    const earlier = byId.get(entry.id);
    byId.delete(entry.id);
    byId.set(entry.id, { ...earlier, ...entry, preview: earlier?.preview ?? entry.preview });
  }
  return [...byId.values()].reverse();
}

/** By whole id, by name, or by an id's unique beginning or end. */
export function findConversation(wanted: string): Conversation | undefined {
  const all = listConversations();
  const text = wanted.trim().normalize().toLowerCase();
  const ways: ((conversation: Conversation) => boolean)[] = [
    ({ id }) => id === text,
    ({ name }) => name?.normalize().toLowerCase() === text,
    ({ id }) => text !== '' && (id.startsWith(text) || id.endsWith(text)),
  ];
  const matches = ways.map((way) => all.filter(way)).find((found) => found.length > 0) ?? [];
  if (matches.length <= 1) return matches[0];
  const shown = matches.slice(0, 5).map(({ id, name, preview }) => `\n  ${id}  ${name ?? preview ?? ''}`);
  throw new Failure('ambiguous-conversation', `"${wanted}" fits ${matches.length} conversations:${shown.join('')}`, {
    fix: 'Give more of the id; its end tells them apart best.',
  });
}

function parseEntry(line: string): Conversation | undefined {
  if (!line) return undefined;
  try {
    const { version, ...entry } = JSON.parse(line) as Conversation & { version: unknown };
    return version === FORMAT_VERSION ? entry : undefined;
  } catch {
    return undefined;
  }
}

function indexFile(): string {
  return statePath('conversations.jsonl');
}
