import { isatty } from 'node:tty';
import type { PackSetup } from '../../../mcp/frame/tool.ts';
import { packNames } from '../../../mcp/packs/registry.ts';
import { credentialNames, forgetCredentials, loadSetup, unsetCredentials } from '../../../mcp/packs/setup.ts';
import { type Need, storeValues, valueOf, withoutSecrets } from '../../access/credential-store.ts';
import { askText, canAsk, note, warn } from '../../system/dialog.ts';
import { parseEnvText } from '../../system/env-text.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import type { Invocation } from '../command.ts';
import { readPipedText } from '../piped-input.ts';

const HOW = 'Run it in a terminal, or pipe NAME=value lines into it.';

export async function run({ options, operands, rest, cleanup }: Invocation): Promise<number> {
  // The error does not repeat further words, since one may be a key.
  const [pack, another] = operands.length === 1 && rest.length === 0 ? packNames(operands) : [];
  if (!pack || another) throw usageFailure('`tools auth` takes the name of one pack, and never a key.', HOW);
  const setup = await loadSetup(pack);
  const { needs = [] } = setup;
  if (needs.length === 0 && !setup.authorize) {
    note(`${pack} needs no key or sign-in.`);
    return 0;
  }
  if (options.remove) return forget(pack, setup);

  const values = isatty(0) && canAsk() ? await askFor(needs) : await readFromInput(needs);
  const names = Object.keys(values);
  if (names.length > 0) await storeValues(values).then(() => note(`Stored ${names.join(', ')}.`));
  for (const name of names)
    if (process.env[name]?.trim()) warn(`The variable ${name} is set, and is used in place of the stored value.`);
  const unset = unsetCredentials(setup);
  if (unset.length > 0) throw new Failure('not-set-up', `${pack} still needs ${unset.join(', ')}.`, { fix: HOW });
  const signingIn = new AbortController();
  cleanup.add(() => signingIn.abort());
  await setup.authorize?.(signingIn.signal).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(error.code, withoutSecrets(error.message), { fix: withoutSecrets(error.fix) });
  });
  const isOn = packNames(options.tools ?? []).includes(pack);
  note(`${pack} is set up.${isOn ? '' : ` To turn it on, run \`codex-devpod tools enable ${pack}\`.`}`);
  return 0;
}

async function askFor(needs: Need[]): Promise<Record<string, string>> {
  const values: Record<string, string> = {};
  for (const need of needs) {
    const hint = valueOf(need) ? ' (Enter keeps the present one)' : need.isOptional ? ' (Enter skips it)' : '';
    const answer = await askText(`${need.name}: ${need.describe}${hint}`, { isSecret: need.isSecret ?? false });
    if (answer.trim()) values[need.name] = answer.trim();
  }
  return values;
}

/** Other names are ignored, so that a project's whole .env can be piped in. */
async function readFromInput(needs: Need[]): Promise<Record<string, string>> {
  const text = await readPipedText(HOW);
  const values: Record<string, string> = {};
  for (const [key, value] of parseEnvText(text).variables) {
    const name = key.toUpperCase();
    if (value.trim() && credentialNames({ needs }).includes(name)) values[name] = value.trim();
  }
  if (Object.keys(values).length > 0 || !text.trim()) return values;
  throw usageFailure(`The input sets none of ${needs.map(({ name }) => name).join(', ')}.`, HOW);
}

async function forget(pack: string, setup: PackSetup): Promise<number> {
  const { gone, kept } = await forgetCredentials(pack);
  note(gone.length > 0 ? `Forgot ${gone.join(', ')}.` : `Nothing is stored for ${pack} alone.`);
  if (kept.length > 0) note(`Kept ${kept.join(', ')}, which another pack's sign-in needs.`);
  for (const name of credentialNames(setup)) if (process.env[name]?.trim()) warn(`The variable ${name} is still set.`);
  return 0;
}
