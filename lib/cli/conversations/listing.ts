import { Catalog, titleOf } from '../../conversations/catalog.ts';
import { type Activity, openConversations, holderProcess } from '../../conversations/claims.ts';
import type { Conversation, Outcome } from '../../conversations/index-file.ts';
import { oneLine } from '../../system/printable.ts';
import { ageText } from '../../system/wording.ts';
import { recallIfWhole, type WorkspaceMemory } from '../../workspace/memory.ts';
import { type Column, tabulate } from '../table.ts';

const COLUMNS: Column[] = [{}, { shrinksTo: 12 }, { shrinksTo: 8, most: 30 }, {}, {}, {}];
const HEADINGS = ['ID', 'TITLE', 'WORKSPACE', 'USED', 'STATE', ''];

/** Conversations as people see them, in `sessions`, the picker and a shell's completions. */
export class Listing {
  readonly catalog = new Catalog();
  readonly holders = openConversations();
  readonly #workspaces = new Map<string, WorkspaceMemory>();
  readonly #searchable = new Map<string, string>();

  workspaceOf({ workspace: key }: Conversation): WorkspaceMemory {
    const memory = this.#workspaces.get(key) ?? recallIfWhole(key);
    this.#workspaces.set(key, memory);
    return memory;
  }

  stateOf({ id, outcome = 'idle' }: Conversation): Activity | Outcome {
    return this.holders.get(id)?.activity ?? outcome;
  }

  /** Whether a command has it open. A turn that was left running has none. */
  isOpen({ id }: Conversation): boolean {
    return this.holders.has(id) && this.holders.get(id)?.clientPid !== null;
  }

  /** Those that need the user come first, then those at work, and then the rest, latest first. */
  *byNeed(fits: (conversation: Conversation) => boolean): Generator<Conversation, undefined> {
    for (const wanted of ['needs-you', 'working']) {
      const ids = [...this.holders].flatMap(([id, { activity }]) => (activity === wanted ? id : []));
      yield* this.catalog.withIds(ids).filter(fits);
    }
    yield* this.catalog.list((one) => !this.holders.get(one.id)?.activity && fits(one));
  }

  /** Every word must be in the title, first prompt or workspace name, or be part of the id. */
  matcher(search: string): (conversation: Conversation) => boolean {
    const words = fold(search).split(/\s+/).filter(Boolean);
    // A shorter word would be in many ids by chance.
    const isInId = (word: string, id: string): boolean => word.length >= 4 && hasAtAnEnd(id, word);
    return (conversation) =>
      words.every((word) => isInId(word, conversation.id) || this.#textOf(conversation).includes(word));
  }

  /** A conversation as `--json` gives it. */
  record(conversation: Conversation): object {
    const { id, usedAt } = conversation;
    const { name, request } = this.workspaceOf(conversation);
    const holder = this.holders.get(id);
    return {
      id,
      shortId: this.catalog.shortId(id),
      title: titleOf(conversation),
      workspace: name ?? null,
      location: request?.workspace ?? null,
      usedAt: new Date(usedAt).toISOString(),
      state: this.stateOf(conversation),
      inUse: holder !== undefined,
      pid: holder ? holderProcess(holder) : null,
    };
  }

  /** The headings, then a line for each. */
  table(conversations: Conversation[], columns: number): string[] {
    const rows = conversations.map((conversation) => [
      this.catalog.shortId(conversation.id),
      oneLine(titleOf(conversation)),
      oneLine(this.workspaceOf(conversation).name ?? '?'),
      ageText(conversation.usedAt),
      this.stateOf(conversation),
      this.isOpen(conversation) ? 'in use' : '',
    ]);
    return tabulate([HEADINGS, ...rows], COLUMNS, columns);
  }

  #textOf(conversation: Conversation): string {
    const { id, name, preview } = conversation;
    const text = this.#searchable.get(id) ?? fold([name, preview, this.workspaceOf(conversation).name].join('\n'));
    this.#searchable.set(id, text);
    return text;
  }
}

/** The first few items, taken without reading the rest. */
export function take<Item>(items: Iterable<Item>, count: number): Item[] {
  const taken: Item[] = [];
  for (const item of items) if (taken.push(item) >= count) break;
  return taken;
}

function hasAtAnEnd(id: string, word: string): boolean {
  return id.startsWith(word) || id.endsWith(word) || id.slice(-8).startsWith(word);
}

/** The text without letter case and accents, for searching. */
function fold(text: string): string {
  return text
    .normalize('NFKD')
    .replaceAll(/[\u0300-\u036f]/g, '')
    .toLowerCase();
}
