import { z } from 'zod';
import type { Fields } from '../../../lib/system/fields.ts';
import { isoUtc } from '../../../lib/triggers/times.ts';
import { ellipsized, listPage, pageOf, textPage } from '../../frame/results.ts';
import { projectKey, quotaFailure, withToolStore } from '../../frame/tool-store.ts';
import { type PackHost, type Tool, tool } from '../../frame/tool.ts';
import { idOf, MOST_ACTIVE, MOST_NOTES, NAME_CHARACTERS, type Note, Notes } from './notes.ts';
import { searchInput, searchNotes } from './search.ts';

const TEXT_CHARACTERS = 20_000;
const PREVIEW_CHARACTERS = 200;
const LISTED = 100;

const name = z.string().trim().max(NAME_CHARACTERS);
const noteId = name.min(1).describe("The note's id or name.");
const text = z.string().max(TEXT_CHARACTERS).regex(/\S/, 'must not be blank');
const coordinate = z.int().min(-100_000).max(100_000).optional().describe('A position to keep with the note.');
const offset = z.int().min(0).max(TEXT_CHARACTERS).default(0).describe("The last page's `next_offset`.");

export function makeTools(host: PackHost): Tool[] {
  const withNotes = (work: (notes: Notes) => Fields | Promise<Fields>): Promise<Fields> =>
    withToolStore((store) => work(new Notes(store, projectKey(host))));
  // Notes are untrusted, since an earlier agent may have copied anything into one.
  const reading = { effect: 'reads', isUntrusted: true } as const;
  return [
    tool({
      name: 'create_note',
      description: 'Saves a note that later conversations in this project can find.',
      input: z.strictObject({
        text,
        name: name.optional().describe("To find it by. Default: the text's first line."),
        x: coordinate,
        y: coordinate,
        color: z.string().max(30).default('yellow').describe('A label to keep with the note.'),
      }),
      effect: 'changes',
      run: (input) => withNotes((notes) => factsOf(notes.create(input))),
    }),
    tool({
      name: 'read_note',
      description: "Gives a note's whole text.",
      input: z.strictObject({
        note_id: noteId,
        previous: z.boolean().default(false).describe('Give the text as it was before the last update, if any.'),
        offset,
      }),
      ...reading,
      run: (input) => withNotes((notes) => whole(notes.get(input.note_id), input.offset, input.previous)),
    }),
    tool({
      name: 'update_note',
      description: "Replaces a note's text, or adds to it. The text before is kept until the next update.",
      input: z.strictObject({
        note_id: noteId,
        text,
        append: z.boolean().default(false).describe('Add the text on a new line at the end.'),
      }),
      effect: 'changes',
      run: ({ note_id: id, text, append }) =>
        withNotes((notes) => factsOf(notes.update(id, (old) => (append ? appended(old, text) : text)))),
    }),
    tool({
      name: 'delete_note',
      description: 'Deletes a note for good.',
      input: z.strictObject({ note_id: noteId }),
      effect: 'destroys',
      run: ({ note_id: id }) => withNotes((notes) => ({ deleted: idOf(notes.remove(id)) })),
    }),
    tool({
      name: 'open_note',
      description: 'Makes a saved note active again, and gives its text.',
      input: z.strictObject({ note_id: noteId, x: coordinate, y: coordinate }),
      effect: 'changes',
      isUntrusted: true,
      run: ({ note_id: id, ...position }) => withNotes((notes) => whole(notes.open(id, position))),
    }),
    tool({
      name: 'list_active_notes',
      description: `Lists the ${MOST_ACTIVE} notes last made, changed or opened, latest first, with the start of each text.`,
      input: z.strictObject({ offset }),
      ...reading,
      run: ({ offset }) =>
        withNotes((notes) => {
          const active = notes.active();
          return listing(active.slice(offset), offset, active.length);
        }),
    }),
    tool({
      name: 'list_saved_notes',
      description: "Lists all of this project's notes, oldest first, with the start of each text.",
      input: z.strictObject({ offset }),
      ...reading,
      run: ({ offset }) => withNotes((notes) => listing(notes.saved(offset, LISTED), offset, notes.count())),
    }),
    tool({
      name: 'search_notes',
      description: 'Finds notes by words in any order, whatever the case or accents, and despite typos. Best first.',
      input: searchInput.extend({ offset }),
      ...reading,
      run: (input, { signal }) =>
        withNotes(async (notes) => {
          const found = await searchNotes(input.search_saved ? notes.saved() : notes.active(), input, signal);
          return listPage('matches', found, input.offset);
        }),
    }),
    tool({
      name: 'find_note_by_name',
      description: 'Gives the note with this name, whatever the case or accents. If there is none, names close ones.',
      input: z.strictObject({ note_name: name.min(1) }),
      ...reading,
      run: ({ note_name: wanted }) => withNotes((notes) => whole(notes.get(wanted))),
    }),
    tool({
      name: 'sticky_status',
      description: "Counts this project's notes, and gives the limits.",
      effect: 'reads',
      run: () =>
        withNotes((notes) => ({
          saved_notes: notes.count(),
          active_notes: notes.active().length,
          most_notes: MOST_NOTES,
          most_characters: TEXT_CHARACTERS,
        })),
    }),
  ];
}

function appended(old: string, more: string): string {
  const joined = `${old}${old.endsWith('\n') ? '' : '\n'}${more}`;
  if (joined.length <= TEXT_CHARACTERS) return joined;
  throw quotaFailure(`The note would pass ${TEXT_CHARACTERS} characters.`, 'Shorten it, or start another.');
}

function factsOf(note: Note): Fields {
  const { name, color, x, y, text, createdAt, updatedAt } = note;
  return {
    note_id: idOf(note),
    note_name: name,
    color,
    x: x ?? undefined,
    y: y ?? undefined,
    characters: text.length,
    created_at: isoUtc(createdAt),
    updated_at: isoUtc(updatedAt),
  };
}

function whole(note: Note, offset = 0, isPrevious = false): Fields {
  const text = (isPrevious && note.previousText) || note.text;
  return { ...factsOf({ ...note, text }), ...textPage(text, offset) };
}

/** `notes` starts at `offset`, in a list of `count` notes. */
function listing(notes: Note[], offset: number, count: number): Fields {
  const previews = notes.map((note) => ({ ...factsOf(note), text: ellipsized(note.text, PREVIEW_CHARACTERS) }));
  const { items } = pageOf(previews, 0);
  return { count, notes: items, ...(offset + items.length < count && { next_offset: offset + items.length }) };
}
