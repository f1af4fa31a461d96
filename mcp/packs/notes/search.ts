import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { z } from 'zod';
import { usageFailure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { foldedWords, scorerFor } from '../../frame/fuzzy.ts';
import { idOf, type Note } from './notes.ts';

const EXCERPT_CHARACTERS = 200;
/** Excerpts overlap, so that a word cut by one is whole in the next. */
const EXCERPT = new RegExp(
  `(?=(\\S[^\\n]{0,${EXCERPT_CHARACTERS}}))[^\\n]{1,${EXCERPT_CHARACTERS / 2}}[^\\s]{0,40}`,
  'gu',
);

export const searchInput = z.strictObject({
  query: z.string().max(200),
  search_saved: z.boolean().default(true).describe('False searches only the active notes.'),
  min_similarity: z.number().min(0).max(1).default(0.5).describe('1 needs every word, exactly.'),
  max_results: z.int().min(1).max(100).default(10),
  search_names: z.boolean().default(true).describe('False searches only the texts.'),
});
type Search = z.output<typeof searchInput>;

/** The matching notes, best first. Among equals, the better name wins, then the later change. */
export async function searchNotes(notes: Note[], { query, ...wanted }: Search, signal: AbortSignal): Promise<Fields[]> {
  if (foldedWords(query).length === 0) throw usageFailure('The query has no words.', 'Search for letters or digits.');
  const score = scorerFor(query);
  const found = [];
  for (const note of notes) {
    const name = wanted.search_names ? note.name : '';
    const similarity = score(`${name}\n${note.text}`);
    if (similarity > 0 && similarity >= wanted.min_similarity) found.push({ note, similarity, byName: score(name) });
    // This process also relays the conversation, so a long search must not block it.
    await yieldToOthers(undefined, { signal });
  }
  return found
    .sort((a, b) => b.similarity - a.similarity || b.byName - a.byName || b.note.updatedAt - a.note.updatedAt)
    .slice(0, wanted.max_results)
    .map(({ note, similarity }) => ({
      note_id: idOf(note),
      note_name: note.name,
      similarity: Number(similarity.toFixed(2)),
      excerpt: bestExcerpt(note.text, score),
    }));
}

function bestExcerpt(text: string, score: (text: string) => number): string {
  const excerpts = Array.from(text.matchAll(EXCERPT), ([, excerpt = '']) => excerpt);
  const scores = excerpts.map(score);
  return excerpts[scores.indexOf(Math.max(...scores))]?.trim() ?? '';
}
