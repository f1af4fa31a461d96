/** The source of a regular expression that matches any of these texts, the longest first. */
export function anyOf(texts: Iterable<string>): string {
  const sorted = [...texts].sort((a, b) => b.length - a.length);
  return sorted.map((text) => text.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|');
}
