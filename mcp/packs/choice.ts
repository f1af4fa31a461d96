import { RESEARCH_PACKS } from '../../lib/settings/resolve.ts';
import type { Settings } from '../../lib/settings/table.ts';
import { usageFailure } from '../../lib/system/errors.ts';
import type { ListedTool, Pack, UserServer } from '../frame/tool.ts';
import { readUserServers } from '../frame/user-servers.ts';
import { packNames, PACKS, wordsIn } from './registry.ts';

export function packsNamed(values: string[]): Pack[] {
  return packNames(values).flatMap((name) => PACKS[name] ?? []);
}

export async function toolsIn(packs: string[]): Promise<ListedTool[]> {
  return (await Promise.all(packsNamed(packs).map((pack) => pack.catalog()))).flat();
}

/** The checked names in `--allow-tool`. A tool's pack may be off, since the setting serves every session. */
export async function allowedTools(options: Settings): Promise<string[]> {
  const names = wordsIn(options['allow-tool'] ?? []);
  const known = names.length > 0 ? await toolsIn(['all']) : [];
  const unknown = names.find((name) => !known.some((tool) => tool.name === name));
  if (unknown === undefined) return names;
  throw usageFailure(
    `--allow-tool names "${unknown}", which is no tool of any pack.`,
    'Run `codex-devpod tools list PACK` for the names.',
  );
}

/** The user's own servers. None may be named like a research pack that is on: the model would get its tools twice. */
export async function userServers(settings: Settings): Promise<UserServer[]> {
  const research = packNames(settings.tools ?? []).filter((name) => RESEARCH_PACKS.includes(name));
  return readUserServers(settings, research);
}
