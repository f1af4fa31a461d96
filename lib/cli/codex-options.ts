import { SDK_OPTION, VALUE_OPTIONS } from '../codex/arguments.ts';
import { CONTAINER_IMAGE } from '../settings/forms.ts';
import { type Command, optionsOf } from './command.ts';

const WITH_VALUE = [
  ...Object.entries(VALUE_OPTIONS).flatMap(([name, option]) => [
    `--${name}`,
    ...('short' in option ? [`-${option.short}`] : []),
  ]),
  ...['--color', '--cyber-access-program', '--env', '--listen', '--remote', '--remote-auth-token-env'],
];

const FLAGS = [
  SDK_OPTION,
  '--analytics-default-enabled',
  '--approve-for-me',
  '--cloud',
  '--dangerously-bypass-approvals-and-sandbox',
  '--dangerously-bypass-hook-trust',
  '--ephemeral',
  '--ignore-rules',
  '--ignore-user-config',
  '--search',
  '--skip-git-repo-check',
  '--stdio',
  '--strict-config',
  '--trust',
  '--yolo',
];

/** The names that mean one thing to us and another to Codex, each with a test for a value that is Codex's. */
const SHARED_NAMES = new Map<string, (value: string) => boolean>([
  ['--config', (value) => /^[\w"'][^=]*=/.test(value) && !value.endsWith('devcontainer.json')],
  ['--image', (value) => !CONTAINER_IMAGE[0].test(value)],
  ['-p', (value) => /^[a-z_][\w-]*$/i.test(value)],
]);

/** An option as it was typed: one word, or a name and its value. */
export type TypedOption = [word: string, value?: string];

export function takesCodexValue(word: string): boolean {
  return WITH_VALUE.includes(word);
}

/** The place of the first word that is neither an option of Codex's nor its value. */
export function firstOperandIn(words: string[]): number {
  return words.findIndex(
    (word, at) => word === '--' || !(word.startsWith('-') || takesCodexValue(words[at - 1] ?? '')),
  );
}

/**
 * The option as one word for Codex, or undefined if it is ours or nobody's. `isMeantForCodex` settles a shared name
 * whatever its value.
 */
export function forCodex([word, next]: TypedOption, command: Command, isMeantForCodex: boolean): string | undefined {
  const [, name = word, value = next] = /^(--[\w-]+|-\w)(?:=?(.+))?$/s.exec(word) ?? [];
  if (FLAGS.includes(word)) return word;
  if (!takesCodexValue(name)) return undefined;
  const isOursToo = [...optionsOf(command)].some(([own, { alias }]) => name === `--${own}` || name === `-${alias}`);
  const isCodexValue = SHARED_NAMES.get(name);
  if (isOursToo && !(value !== undefined && isCodexValue && (isMeantForCodex || isCodexValue(value)))) return undefined;
  if (value === undefined) return name;
  return name.startsWith('--') ? `${name}=${value}` : name + value;
}
