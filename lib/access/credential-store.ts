import { withLock } from '../store/lock.ts';
import { readStored, type StoredFormat, writeStored } from '../store/stored.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { statePath } from '../system/paths.ts';
import { hideSecrets } from '../system/redact.ts';

const FORMAT: StoredFormat<{ values: Record<string, string | undefined> }> = {
  version: 1,
  isWhole: ({ values }) => values instanceof Object && Object.values(values).every((it) => typeof it === 'string'),
  fix: 'Move it away, and run `codex-devpod tools auth` again for your packs.',
};
/** Hiding a shorter secret would garble ordinary text. */
const SHORTEST_SECRET = 8;

/** A key, token or endpoint of a pack. It comes from the variable of this name, else from `tools auth`. */
export interface Need {
  name: string;
  /** For the user: what it is, and where to get it. */
  describe: string;
  isSecret?: boolean;
  /** The pack works without it. */
  isOptional?: boolean;
  /** Names whose value serves if this one has none. */
  fallbacks?: string[];
}

/** Shared by all callers, since it only ever hides text: a secret stays hidden whichever caller prints it. */
const secrets = new Set<string>();

/** Reads the value afresh each time, so that `tools auth` reaches a session that is running. */
export function valueOf({ name, isSecret, fallbacks = [] }: Need): string | undefined {
  const value = [name, ...fallbacks].map((each) => caller().env[each]?.trim() || storedValues()[each]).find(Boolean);
  if (value && isSecret) keepSecret(value);
  return value;
}

export function requiredValue(need: Need, pack: string): string {
  const value = valueOf(need);
  if (value) return value;
  throw new Failure('not-set-up', `${need.name} is not set.`, { fix: askToAuthorize(pack) });
}

export function askToAuthorize(pack: string): string {
  return `Ask the user to run \`codex-devpod tools auth ${pack}\` in another terminal. Never ask for a key in the chat.`;
}

/** An undefined value removes that name. */
export function storeValues(changes: Record<string, string | undefined>): Promise<void> {
  const file = credentialsFile();
  const save = (): void => writeStored(file, FORMAT, { values: { ...storedValues(), ...changes } });
  return withLock(file, save, { isQuiet: true, timeoutMs: 30_000 });
}

/** Has `withoutSecrets` hide a secret that is no `Need`, such as an access token. */
export function keepSecret(value: string): void {
  if (value.length < SHORTEST_SECRET) return;
  for (const form of [value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1)]) secrets.add(form);
}

/** Services repeat keys in their errors and links. Every result and log entry passes through here. */
export function withoutSecrets(text: string): string {
  return hideSecrets(text, secrets);
}

/** The file is not in the config folder, which people keep in git. */
export function credentialsFile(): string {
  return statePath('tool-credentials.json');
}

export function storedValues(): Record<string, string | undefined> {
  return readStored(credentialsFile(), FORMAT)?.values ?? {};
}
