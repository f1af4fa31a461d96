import path from 'node:path';
import { caller } from '../system/caller.ts';
import { usageFailure } from '../system/errors.ts';
import { configPath, hostPath, withHome } from '../system/paths.ts';
import { readToml } from '../system/toml.ts';
import { enabledPacks } from './enabled-packs.ts';
import { checkedValue, type Option } from './option.ts';
import { type SettingName, type Settings, SETTINGS } from './table.ts';

const TRUTH = new Map(Object.entries({ 1: true, true: true, yes: true, 0: false, false: false, no: false }));

/** A value as the user wrote it, and words for where that was. */
export interface Written {
  value: unknown;
  source: string;
  origin: 'option' | 'variable' | 'file';
}

/**
 * The settings from `config.toml` and `tools enable`, and over them those from variables. A faulty value stops only a
 * command that needs it.
 */
export async function configuredSettings(
  table = SETTINGS,
  isNeeded: (name: SettingName) => boolean = () => true,
): Promise<Settings> {
  const read = (written: Map<SettingName, Written>): Settings => {
    const settings: Record<string, unknown> = {};
    for (const [name, one] of written) {
      try {
        settings[name] = settingValue(one, table[name]);
      } catch (error) {
        if (isNeeded(name)) throw error;
      }
    }
    return settings;
  };
  const saved = read(await inFile(configPath('config.toml')));
  const enabled = enabledPacks();
  if (enabled.length > 0) saved.tools = [...(saved.tools ?? []), ...enabled];
  return { ...saved, ...read(inVariables()) };
}

/** The value in the option's type, with each path absolute. */
export function settingValue(written: Written, option: Option): unknown {
  const value = checkedValue(written.value, option, written.source);
  if (!option.path) return value;
  const resolve = (file: string): string => absolutePath(file, option, written);
  return Array.isArray(value) ? [...new Set(value.map(resolve))] : resolve(value as string);
}

function absolutePath(given: string, option: Option, { origin, source }: Written): string {
  if (given === '' || option.names?.test(given)) return given;
  const file = withHome(given);
  if (option.path === 'trusted' && origin === 'variable' && !path.isAbsolute(file)) {
    const problem = `${source} is the relative path "${given}", so each project could supply its own file.`;
    throw usageFailure(problem, 'Give the whole path.');
  }
  return origin === 'file' && option.path !== 'plain' ? hostPath(configPath(), file) : hostPath(file);
}

async function inFile(file: string): Promise<Map<SettingName, Written>> {
  const written = new Map<SettingName, Written>();
  for (const [key, value] of Object.entries((await readToml(file)) ?? {})) {
    // Codex's own config.toml spells names with underscores.
    const name = key.toLowerCase().replaceAll('_', '-') as SettingName;
    if (!Object.hasOwn(SETTINGS, name)) throw usageFailure(`${file} sets ${key}, which is not an option.`);
    if (written.has(name)) throw usageFailure(`${file} sets ${name} twice.`, 'Remove one of them.');
    written.set(name, { value, source: `${key} in ${file}`, origin: 'file' });
  }
  return written;
}

function inVariables(): Map<SettingName, Written> {
  const { env } = caller();
  const written = new Map<SettingName, Written>();
  for (const [name, { type, isList }] of Object.entries(SETTINGS)) {
    const suffix = name.toUpperCase().replaceAll('-', '_');
    const variables = [`CODEX_DEVPOD_${suffix}`, ...(name.startsWith('gateway-') ? [`CODEX_${suffix}`] : [])];
    const source = variables.find((variable) => env[variable]?.trim());
    if (!source) continue;
    const text = env[source]?.trim() ?? '';
    const value = type === 'boolean' ? TRUTH.get(text.toLowerCase()) : isList ? text.split(/\s*,\s*/) : text;
    written.set(name as SettingName, { value, source, origin: 'variable' });
  }
  return written;
}
