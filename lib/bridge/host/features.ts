import { type Fields, fieldsOf, isFields } from '../../system/fields.ts';

/** A project's skill could use this feature to add a command to the user's config, to be run on the host. */
export const SKILL_INSTALLS = 'skill_mcp_dependency_install';
/** The feature's name, and an older one that Codex still obeys. */
const MEMORIES = ['memories', 'memory_tool'];

export const MEMORIES_NOTICE =
  "Memories are off in this run: they are files on the host, which the workspace's commands cannot reach. Plain `codex` still uses them.";

/** The names under which the user has turned memories on. */
export function memoryFeatures(...layers: { features?: unknown }[]): string[] {
  const features = Object.assign({}, ...layers.map((layer) => fieldsOf(layer.features))) as Fields;
  return MEMORIES.filter((name) => features[name] === true);
}

/** Codex applies a conversation's table and its dotted names in any order, so both must say no. */
export function withoutFeatures(config: Fields, names: string[]): Fields {
  const off = (prefix: string): Fields => Object.fromEntries(names.map((name) => [prefix + name, false]));
  return {
    ...config,
    ...(isFields(config.features) && { features: { ...config.features, ...off('') } }),
    ...off('features.'),
  };
}
