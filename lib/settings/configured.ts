import { caller } from '../system/caller.ts';
import { usageFailure } from '../system/errors.ts';
import { configPath, hostPath, withHome } from '../system/paths.ts';
import { readToml } from '../system/toml.ts';
import { enabledPacks } from './enabled-packs.ts';
import { type Option, SETTINGS, type Settings } from './table.ts';

const DECLARED = new Map<string, Option>(Object.entries(SETTINGS));
const ON_HOST = ['files', 'folders', 'workspaces'];
const TRUTH = new Map(Object.entries({ 1: true, true: true, yes: true, 0: false, false: false, no: false }));

/** The settings from `config.toml` and `tools enable`, and over them those from `CODEX_DEVPOD_<NAME>` variables. */
export async function configuredSettings(): Promise<Settings> {
  const settings = await fromFile(configPath('config.toml'));
  const { tools = [], 'mcp-config': files } = settings as Settings;
  const enabled = enabledPacks();
  if (enabled.length > 0) settings.tools = [...tools, ...enabled];
  const fromConfig = (file: string): string => hostPath(configPath(), withHome(file));
  if (files) settings['mcp-config'] = files.map(fromConfig);
  for (const name of ['tools-venv', 'model-path']) settings[name] &&= fromConfig(settings[name] as string);
  for (const [name, option] of DECLARED) {
    const variable = `CODEX_DEVPOD_${name.toUpperCase().replaceAll('-', '_')}`;
    const text = caller().env[variable]?.trim();
    if (!text) continue;
    const value =
      option.type === 'boolean' ? TRUTH.get(text.toLowerCase()) : option.array ? text.split(/\s*,\s*/) : text;
    settings[name] = checked(value, option, variable);
  }
  return settings;
}

async function fromFile(file: string): Promise<Record<string, unknown>> {
  const settings: Record<string, unknown> = {};
  for (const [key, value] of Object.entries((await readToml(file)) ?? {})) {
    // Codex's own config.toml spells names with underscores.
    const name = key.toLowerCase().replaceAll('_', '-');
    const option = DECLARED.get(name);
    if (!option) throw usageFailure(`${file} sets ${key}, which is not an option.`);
    if (name in settings) throw usageFailure(`${file} sets ${name} twice.`, 'Remove one of them.');
    const isHostPath = typeof option.completes === 'string' && ON_HOST.includes(option.completes);
    const given = isHostPath && typeof value === 'string' ? withHome(value) : value;
    settings[name] = checked(given, option, `${key} in ${file}`);
  }
  return settings;
}

export function checked(value: unknown, { type, array, choices }: Option, source: string): unknown {
  const values = (array ? [value].flat() : [value]).map((item) => (typeof item === 'number' ? String(item) : item));
  if (values.every((item) => typeof item === type && (choices?.includes(item as string) ?? true))) {
    return array ? values : values[0];
  }
  const wanted = choices ? `one of ${choices.join(', ')}` : type === 'boolean' ? 'true or false' : 'text';
  throw usageFailure(`${source} must be ${wanted}.`, 'Correct it, or remove it.');
}
