import { HIDDEN, hideSecrets } from '../system/redact.ts';
import { isSecretName } from '../workspace/secret-names.ts';

/** A shorter value would be found in other text by chance. */
const SHORTEST_SECRET = 6;

const SHAPES: [RegExp, string][] = [
  [/(?<=:\/\/)[^\s/@:]*:[^\s/]*(?=@)|(?<=https?:\/\/)[^\s/]+(?=@)/g, HIDDEN],
  [/(https?:\/\/[^\s?]*\?)\S+/g, `$1${HIDDEN}`],
  [/\b(Bearer|Basic) [\w.~+/=-]{8,}/g, `$1 ${HIDDEN}`],
  [/\b(sk-|gh[opsur]_|github_pat_|glpat-|npm_|xox[abprs]-|AKIA|eyJ)[\w.-]{12,}/g, HIDDEN],
  [/((?:token|secret|password|api[_-]?key)\w{0,30}"? ?(?:=|":) ?)("[^"\n]*"|\S+)/gi, `$1${HIDDEN}`],
  // How Codex quotes a setting that it cannot use.
  [/(invalid (?:type|value): string )"(?:\\.|[^"\\])*"/g, `$1${HIDDEN}`],
];

/** Hides the secrets that a message of another program may quote. Our own checks read none. */
export function redact(text: string, env: NodeJS.ProcessEnv): string {
  const secrets = Object.entries(env).flatMap(([name, value = '']) =>
    isSecretName(name) && value.length >= SHORTEST_SECRET ? [value] : [],
  );
  return SHAPES.reduce((rest, [shape, replacement]) => rest.replaceAll(shape, replacement), hideSecrets(text, secrets));
}
