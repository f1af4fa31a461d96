import { existsSync } from 'node:fs';
import { warn } from '../system/dialog.ts';
import { pickSettings, type Settings, settingsWhere } from './table.ts';

/** The packs that `--research-tools` adds. */
export const RESEARCH_PACKS = ['docling', 'mineru', 'serper'];
const PROVIDER_SETTINGS = ['oss', 'oss-server-url', 'remory'] as const;

export interface ResolvedSettings<Options extends Settings = Settings> {
  /** The typed settings, laid over the configured ones. */
  options: Options;
  typed: Settings;
}

export function resolveSettings<Typed extends Settings>(configured: Settings, typed: Typed): ResolvedSettings<Typed> {
  const options = layered(configured, typed);
  // Like the enabled packs, a configured `research-tools` yields to a typed --tools.
  if (typed['research-tools'] ?? (options['research-tools'] && !typed.tools))
    options.tools = [...new Set([...(options.tools ?? []), ...RESEARCH_PACKS])];
  return { options, typed };
}

/** Later settings win. A choice of provider replaces an earlier choice whole, with the model that went with it. */
export function layered<Later extends Settings>(earlier: Settings, later: Later): Settings & Later {
  const changesProvider = new Set([providerOf(earlier), providerOf(later)].filter(Boolean)).size > 1;
  const { oss, 'oss-server-url': url, remory, model, ...neutral } = earlier;
  return { ...(changesProvider ? neutral : earlier), ...later };
}

/** A conversation remembers typed settings only, so that a change such as `tools disable` still reaches it. */
export function toRemember(typed: Settings): Settings {
  const remembered = settingsWhere(({ resume }) => resume === 'remembers');
  return pickSettings(typed, remembered);
}

/** Resolves the settings as if the user had typed again what a conversation remembers. */
export function withRemembered(
  { settings, typed: given = {} }: { settings: Settings; typed?: Settings },
  remembered: Settings = {},
): Record<'settings' | 'typed', Settings> {
  const typed = layered(remembered, given);
  const gone = given['mcp-config'] ? [] : (typed['mcp-config'] ?? []).filter((file) => !existsSync(file));
  for (const file of gone) warn(`Going on without the MCP servers of ${file}, which is gone.`);
  if (gone.length > 0) typed['mcp-config'] = typed['mcp-config']?.filter((file) => !gone.includes(file));
  const { options } = resolveSettings(settings, typed);
  // The words after `--` were added to the configured arguments, and do not replace them.
  if (given['codex-arg']) options['codex-arg'] = settings['codex-arg'];
  return { settings: options, typed };
}

function providerOf(settings: Settings): string | undefined {
  if (!PROVIDER_SETTINGS.some((name) => settings[name] !== undefined)) return undefined;
  return settings.remory ? 'remory' : settings.oss === false ? 'codex' : 'local';
}
