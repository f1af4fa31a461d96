import { existsSync } from 'node:fs';
import { Failure } from '../../system/errors.ts';
import { type Conversation, type Entry, readIndex } from './index-file.ts';

/** Ids begin with the time, and end with 32 random bits. */
const SHORT_ID_LENGTH = 8;

/** The conversations that can be resumed, as they were when this was made. */
export class Catalog {
  readonly #entries: Entry[] = readIndex();
  #sharedEnds: Set<string> | undefined;

  /** Most recently used first. */
  *list(fits: (conversation: Conversation) => boolean = () => true): Generator<Conversation, undefined> {
    for (const conversation of this.indexed()) if (fits(conversation) && isResumable(conversation)) yield conversation;
  }

  /** Also those that Codex has archived or deleted since. */
  *indexed(): Generator<Conversation, undefined> {
    for (const entry of this.#entries) {
      const conversation = entry.read();
      if (conversation) yield conversation;
    }
  }

  /** By whole id, short id, name, or an id's unique beginning or end. */
  find(wanted: string): Conversation | undefined {
    const text = wanted.trim().normalize().toLowerCase();
    if (text === '') return undefined;
    const withId = (fits: (id: string) => boolean): Conversation[] =>
      this.#entries.flatMap((entry) => (fits(entry.id) ? (entry.read() ?? []) : [])).filter(isResumable);
    const ways = [
      () => withId((id) => id === text || (text.length >= SHORT_ID_LENGTH && id.endsWith(text))),
      () => [...this.list(({ name }) => name?.normalize().toLowerCase() === text)],
      () => withId((id) => id.startsWith(text) || id.endsWith(text)),
    ];
    const matches = ways.reduce<Conversation[]>((found, way) => (found.length > 0 ? found : way()), []);
    if (matches.length <= 1) return matches[0];
    const shown = matches.slice(0, 5).map((match) => `\n  ${this.shortId(match.id)}  ${titleOf(match)}`);
    throw new Failure('ambiguous-conversation', `"${wanted}" fits ${matches.length} conversations:${shown.join('')}`, {
      fix: 'Give one of these ids, or run `codex-devpod resume` to pick.',
    });
  }

  /** The end of the id, unless another id ends the same. */
  shortId(id: string): string {
    this.#sharedEnds ??= this.#findSharedEnds();
    const end = id.slice(-SHORT_ID_LENGTH);
    return this.#sharedEnds.has(end) ? id : end;
  }

  #findSharedEnds(): Set<string> {
    const seen = new Set<string>();
    const shared = new Set<string>();
    for (const { id } of this.#entries) {
      const end = id.slice(-SHORT_ID_LENGTH);
      (seen.has(end) ? shared : seen).add(end);
    }
    return shared;
  }
}

export function titleOf({ name, preview }: Conversation): string {
  return name || preview || '(untitled)';
}

/** Archiving moves the transcript and deleting removes it, in plain Codex too. Codex may compress an old one. */
function isResumable({ file }: Conversation): boolean {
  return file === undefined || existsSync(file) || existsSync(`${file}.zst`);
}
