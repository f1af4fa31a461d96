export const HIDDEN = '[hidden]';

/** Replaces each secret in a text. Longer secrets go first, or one that contains another would be left half shown. */
export function hideSecrets(
  text: string,
  secrets: Iterable<string>,
  labelOf: (secret: string) => string = () => HIDDEN,
): string {
  const longestFirst = [...secrets].sort((a, b) => b.length - a.length);
  return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, () => labelOf(secret)), text);
}

/** Takes the login and the query out of each URL in a text. */
export function withoutLogins(text: string): string {
  return text.replaceAll(/(:\/\/)[^/\s]*@/g, '$1').replaceAll(/(:\/\/[^\s?]*)\?[^\s#]*/g, '$1');
}
