import { existsSync } from 'node:fs';
import { configFilesOf } from '../../mcp/frame/user-servers.ts';
import { RESEARCH_PACKS } from '../../mcp/packs/registry.ts';
import { warn } from '../system/dialog.ts';
import { hostPath, withHome } from '../system/paths.ts';
import type { Invocation, Settings } from './table.ts';

const CHOOSE_PROVIDER = ['oss', 'oss-server-url', 'remory'] as const;
const PATHS = ['model-path', 'tools-venv'] as const;

/** Later settings win. A choice of provider replaces an earlier one whole, with the model that went with it. */
export function layered<Later extends Settings>(earlier: Settings, later: Later): Settings & Later {
  const isOther = new Set([providerOf(earlier), providerOf(later)].filter(Boolean)).size > 1;
  const { oss, 'oss-server-url': url, remory, model, ...neutral } = earlier;
  return { ...(isOther ? neutral : earlier), ...later };
}

/** Like the enabled packs, `research-tools` as a setting yields to a typed --tools. */
export function withResearchPacks<Options extends Settings>(options: Options, typed: Settings): Options {
  const isOn = typed['research-tools'] ?? (options['research-tools'] && !typed.tools);
  return isOn ? { ...options, tools: [...new Set([...(options.tools ?? []), ...RESEARCH_PACKS])] } : options;
}

/** What a conversation goes on with. Of tools only the typed ones, so that `tools disable` reaches it; no approvals. */
export function toRemember(typed: Settings, ofModel: Settings): Settings {
  const { tools, 'research-tools': research, 'tools-venv': venv, 'mcp-scripts': scripts } = typed;
  const settings: Settings = {
    tools,
    'research-tools': research,
    'tools-venv': venv,
    'mcp-scripts': scripts,
    ...ofModel,
  };
  if (typed['mcp-config']) settings['mcp-config'] = configFilesOf(typed);
  for (const name of PATHS) settings[name] &&= hostPath(withHome(settings[name]));
  return settings;
}

/** As if the user had typed again what the conversation remembers. */
export function withRemembered(invocation: Invocation, remembered: Settings = {}): Invocation {
  const typed = layered(remembered, invocation.typed);
  const gone = invocation.typed['mcp-config'] ? [] : (typed['mcp-config'] ?? []).filter((file) => !existsSync(file));
  for (const file of gone) warn(`Going on without the MCP servers of ${file}, which is gone.`);
  if (gone.length > 0) typed['mcp-config'] = typed['mcp-config']?.filter((file) => !gone.includes(file));
  return { ...invocation, typed, options: withResearchPacks(layered(invocation.options, typed), typed) };
}

function providerOf(settings: Settings): string | undefined {
  if (!CHOOSE_PROVIDER.some((name) => settings[name] !== undefined)) return undefined;
  return settings.remory ? 'remory' : settings.oss === false ? 'codex' : 'local';
}
