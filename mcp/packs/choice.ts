import type { Settings } from '../../lib/settings/table.ts';
import { usageFailure } from '../../lib/system/errors.ts';
import { type ListedTool, type Pack, PACKS, packNames, wordsIn } from './registry.ts';

export function packsNamed(values: string[]): Pack[] {
  return packNames(values).flatMap((name) => PACKS[name] ?? []);
}

export async function toolsIn(packs: string[]): Promise<ListedTool[]> {
  return (await Promise.all(packsNamed(packs).map((pack) => pack.catalog()))).flatMap((catalog) => catalog.default);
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
