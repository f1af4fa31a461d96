import { packNames } from '../../../mcp/packs/registry.ts';
import { packProblems, setPacksEnabled } from '../../../mcp/packs/setup.ts';
import { configuredSettings } from '../../settings/configured.ts';
import { note, warn } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import { configPath } from '../../system/paths.ts';
import type { Invocation } from '../command.ts';

export async function enable({ options, operands }: Invocation): Promise<void> {
  for (const name of await switchPacks(operands, true)) {
    const fault = (await packProblems(name, options)).find(({ isOptional }) => !isOptional);
    if (fault) warn(`${name} is not ready. ${fault.problem} ${fault.fix}`);
  }
}

export async function disable({ operands }: Invocation): Promise<void> {
  await switchPacks(operands, false);
}

async function switchPacks(operands: string[], isOn: boolean): Promise<string[]> {
  const names = packNames(operands);
  if (names.length === 0) throw usageFailure('Name a pack, or all.', 'Run `codex-devpod tools` for the names.');
  await setPacksEnabled(names, isOn);
  const on = packNames((await configuredSettings()).tools ?? []);
  note(on.length > 0 ? `New sessions get: ${on.join(', ')}.` : 'New sessions get no pack.');
  const overruled = names.filter((name) => on.includes(name) !== isOn);
  const source = process.env.CODEX_DEVPOD_TOOLS?.trim() ? 'CODEX_DEVPOD_TOOLS' : configPath('config.toml');
  if (overruled.length > 0) warn(`${source} keeps ${overruled.join(', ')} ${isOn ? 'off' : 'on'}. Change it there.`);
  return names;
}
