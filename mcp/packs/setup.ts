import { storedValues, storeValues, valueOf } from '../../lib/access/credential-store.ts';
import { enabledFile, enabledPacks, saveEnabledPacks } from '../../lib/settings/enabled-packs.ts';
import type { Settings } from '../../lib/settings/table.ts';
import { withLock } from '../../lib/store/lock.ts';
import { withDeadline } from '../../lib/system/deadline.ts';
import { Failure, messageOf } from '../../lib/system/errors.ts';
import type { PackSetup, SetupProblem } from '../frame/tool.ts';
import { packNames, PACKS } from './registry.ts';

const CHECK_LIMIT_MS = 30_000;

export async function loadSetup(pack: string): Promise<PackSetup> {
  return (await PACKS[pack]?.load())?.setup ?? {};
}

/** What keeps a pack from working. Its own check runs only once its required credentials are set. */
export async function packProblems(pack: string, settings: Settings): Promise<SetupProblem[]> {
  const setup = await loadSetup(pack);
  const fix = `Run \`codex-devpod tools auth ${pack}\`.`;
  const unset = unsetCredentials(setup).map((name) => ({ problem: `${name} is not set.`, fix }));
  if (unset.length > 0) return unset;
  try {
    const late = (): Error => new Error(`Its check took more than ${CHECK_LIMIT_MS / 1000} s.`);
    return await withDeadline(Promise.resolve(setup.check?.(settings) ?? []), CHECK_LIMIT_MS, late);
  } catch (error) {
    return [{ problem: messageOf(error), fix: error instanceof Failure ? error.fix : 'Check its settings.' }];
  }
}

export function unsetCredentials({ needs = [] }: PackSetup): string[] {
  return needs.filter((need) => !valueOf(need) && !need.isOptional).map(({ name }) => name);
}

/** Every name under which a pack reads or stores a credential. */
export function credentialNames({ needs = [], stores = [] }: PackSetup): string[] {
  return [...new Set([...needs.flatMap(({ name, fallbacks = [] }) => [name, ...fallbacks]), ...stores])];
}

/** Removes a pack's stored credentials, except those that another pack's sign-in needs, as Google's OAuth client. */
export async function forgetCredentials(pack: string): Promise<{ gone: string[]; kept: string[] }> {
  const stored = storedValues();
  const others = await Promise.all(packNames(['all']).flatMap((name) => (name === pack ? [] : loadSetup(name))));
  const shared = others.filter(({ stores }) => stores?.some((name) => stored[name])).flatMap(credentialNames);
  const held = credentialNames(await loadSetup(pack)).filter((name) => stored[name]);
  const [kept, gone] = [held.filter((name) => shared.includes(name)), held.filter((name) => !shared.includes(name))];
  if (gone.length > 0) await storeValues(Object.fromEntries(gone.map((name) => [name, undefined])));
  return { gone, kept };
}

/** Turns packs on or off for new sessions. */
export function setPacksEnabled(names: string[], isOn: boolean): Promise<void> {
  const save = (): Promise<void> => {
    const others = enabledPacks().filter((name) => Object.hasOwn(PACKS, name) && !names.includes(name));
    return Promise.resolve(saveEnabledPacks([...others, ...(isOn ? names : [])].sort()));
  };
  return withLock(enabledFile(), save, { isQuiet: true, timeoutMs: 30_000 });
}
