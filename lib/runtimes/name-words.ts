/** The start of a folder's name as words that every engine accepts in the name of a container. */
export function nameWords(name: string, mostCharacters: number): string[] {
  const start = name.toLowerCase().slice(0, mostCharacters);
  return start.match(/[a-z\d]+/g) ?? [];
}
