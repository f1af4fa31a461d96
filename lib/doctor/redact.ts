const HIDDEN = '[hidden]';
/** A shorter value would be found in other text by chance. */
const SHORTEST_SECRET = 6;
const SECRET_NAME =
  /token|secret|passw|passphrase|credential|cookie|authorization|(^|_)(api)?key($|_)|_(pat|pwd|auth)$/i;

const SHAPES: [RegExp, string][] = [
  [/(?<=:\/\/)[^\s/@:]*:[^\s/]*(?=@)|(?<=https?:\/\/)[^\s/]+(?=@)/g, HIDDEN],
  [/(https?:\/\/[^\s?]*\?)\S+/g, `$1${HIDDEN}`],
  [/\b(Bearer|Basic) [\w.~+/=-]{8,}/g, `$1 ${HIDDEN}`],
  [/\b(sk-|gh[opsur]_|github_pat_|glpat-|npm_|xox[abprs]-|AKIA|eyJ)[\w.-]{12,}/g, HIDDEN],
  [/((?:token|secret|password|api[_-]?key)\w{0,30}"? ?(?:=|":) ?)("[^"\n]*"|\S+)/gi, `$1${HIDDEN}`],
  // How Codex quotes a setting that it cannot use.
  [/(invalid (?:type|value): string )"(?:\\.|[^"\\])*"/g, `$1${HIDDEN}`],
];

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** No check reads a secret. This is for the messages of other programs, which may quote one. */
export function redact(text: string, env: NodeJS.ProcessEnv): string {
  const secrets = Object.entries(env)
    .flatMap(([name, value = '']) => (isSecretName(name) && value.length >= SHORTEST_SECRET ? [value] : []))
    .sort((a, b) => b.length - a.length);
  const withoutValues = secrets.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
  return SHAPES.reduce((rest, [shape, replacement]) => rest.replaceAll(shape, replacement), withoutValues);
}
