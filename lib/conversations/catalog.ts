import { existsSync } from 'node:fs';
import { warn } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { type Conversation, Index } from './index-file.ts';

/** Ids begin with the time, and end with 32 random bits. */
const SHORT_ID_LENGTH = 8;

/** The conversations that can be resumed, as they were when the catalog was made. */
export class Catalog {
  readonly #index = new Index();
  #sharedEnds: Set<string> | undefined;

  constructor() {
    const { damage } = this.#index;
    if (damage) warn(`${damage.message}\n${damage.fix}`);
  }

  /** Most recently used first. */
  *list(fits: (conversation: Conversation) => boolean = () => true): Generator<Conversation, undefined> {
    for (const conversation of this.indexed()) if (fits(conversation) && isResumable(conversation)) yield conversation;
  }

  /** Includes the conversations that Codex has archived or deleted since. */
  *indexed(): Generator<Conversation, undefined> {
    for (const position of this.#index.ids.keys()) {
      const conversation = this.#index.at(position);
      if (conversation) yield conversation;
    }
  }

  /** Reads no other conversation. Most recently used first. */
  withIds(ids: string[]): Conversation[] {
    const positions = ids.map((id) => this.#index.ids.indexOf(id)).filter((position) => position !== -1);
    return positions.sort((a, b) => a - b).flatMap((position) => this.#index.at(position) ?? []);
  }

  /** Finds a conversation by whole id, short id, name, or an id's unique beginning or end. */
  find(wanted: string): Conversation | undefined {
    const text = wanted.trim().normalize().toLowerCase();
    if (text === '') return undefined;
    const withId = (fits: (id: string) => boolean): Conversation[] =>
      this.#index.ids.flatMap((id, position) => (fits(id) ? (this.#index.at(position) ?? []) : [])).filter(isResumable);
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
    const ends = this.#index.ids.map((id) => id.slice(-SHORT_ID_LENGTH));
    const unseen = new Set(ends);
    return new Set(unseen.size === ends.length ? [] : ends.filter((end) => !unseen.delete(end)));
  }
}

export function titleOf({ name, preview }: Conversation): string {
  return name || preview || '(untitled)';
}

/** Archiving moves the transcript and deleting removes it, in plain Codex too. Codex may compress an old one. */
export function isResumable({ file }: Conversation): boolean {
  return file === undefined || existsSync(file) || existsSync(`${file}.zst`);
}
