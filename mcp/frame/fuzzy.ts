const LONGEST_WORD = 40;
/** A likeness below this counts as no match. */
const LEAST_LIKENESS = 0.5;
const PART_OF_WORD = 0.9;
const SWAPPED_LETTERS = 0.8;

/** The text in lower case, without accents or extra spaces. */
export function foldText(text: string): string {
  const plain = text.normalize('NFKD').replaceAll(/[\u0300-\u036f]/g, '');
  return plain.toLowerCase().replaceAll(/\s+/g, ' ').trim();
}

export function foldedWords(text: string): string[] {
  return foldText(text).match(/[\p{L}\p{M}\p{N}]+|\p{Extended_Pictographic}/gu) ?? [];
}

/** Scores texts from 0 to 1: the mean, over the query's words, of the likeness of the text's closest word. */
export function scorerFor(query: string): (text: string) => number {
  const wanted = [...new Set(foldedWords(query))].map(likenessTo);
  return (text) => {
    const words = [...new Set(foldedWords(text))];
    const closest = wanted.map((likeness) => words.reduce((best, word) => Math.max(best, likeness(word)), 0));
    return closest.reduce((sum, score) => sum + score, 0) / (wanted.length || 1);
  };
}

/** Likeness is the share of letter pairs that two words have in common, which stays high after most typos. */
function likenessTo(wanted: string): (word: string) => number {
  const padded = ` ${wanted} `;
  const pairs = Array.from({ length: wanted.length + 1 }, (_, index) => padded.slice(index, index + 2));
  const swaps = new Set(
    [...wanted].map((_, at) => wanted.slice(0, at) + wanted.charAt(at + 1) + wanted.charAt(at) + wanted.slice(at + 2)),
  );
  // Scripts without spaces have words of a character or two inside longer runs.
  const mayBePart = wanted.length > 2 || /[^\p{ASCII}]/u.test(wanted);
  return (word) => {
    if (word === wanted) return 1;
    if (mayBePart && word.includes(wanted)) return PART_OF_WORD;
    if (wanted.length < 4 || word.length > LONGEST_WORD || Math.abs(word.length - wanted.length) > 3) return 0;
    if (swaps.has(word)) return SWAPPED_LETTERS;
    const other = ` ${word} `;
    const shared = pairs.reduce((count, pair) => count + Number(other.includes(pair)), 0);
    const likeness = Math.min(PART_OF_WORD, (2 * shared) / (pairs.length + word.length + 1));
    return likeness < LEAST_LIKENESS ? 0 : likeness;
  };
}
