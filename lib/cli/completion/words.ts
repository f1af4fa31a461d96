/** The words of an unfinished command line, unquoted and with nothing expanded. The last is the one being typed. */
export function wordsOf(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  for (const [piece, single, double, escaped] of line.matchAll(
    /\s+|'([^']*)'?|"((?:\\.|[^"])*)"?|\\(.?)|[^\s'"\\]+/gs,
  )) {
    if (/^\s/.test(piece)) {
      if (word !== undefined) words.push(word);
      word = undefined;
    } else word = (word ?? '') + (single ?? double?.replaceAll(/\\(["\\$`])/g, '$1') ?? escaped ?? piece);
  }
  return [...words, word ?? ''];
}
