/** One line for each fact that has a value, with the names padded to `width`. */
export function factLines(facts: Record<string, string | number | false | null | undefined>, width: number): string[] {
  return Object.entries(facts).flatMap(([name, value]) => (value ? `${name.padEnd(width)} ${value}` : []));
}
