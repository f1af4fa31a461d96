import { messageOf } from '../../system/errors.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { oneLine } from '../../system/printable.ts';
import { firstFew } from '../../system/wording.ts';
import type { CodexSettings } from '../host/checks.ts';
import type { Remote } from '../remote/remote.ts';
import type { McpProcesses } from './mcp-processes.ts';
import { mergeTables } from './mcp-settings.ts';
import { FILE_LIMIT_BYTES, type ProjectFile, projectFilesIn } from './project-files.ts';
import { MODEL_KEYS, PROMPT_KEYS, sortKeys, workspaceServer } from './project-keys.ts';

const SETTINGS_FILE = '.codex/config.toml';
const MOST_NAMED = 20;
const LONGEST_NAME = 80;
/** Names that begin with "codex" are kept for Codex's own servers and ours. */
const SERVER_NAME = /^(?!codex[-_])[\w-]{1,64}$/i;

export interface ProjectContext {
  remote: Remote;
  userSettings: CodexSettings;
  /** The user's MCP servers. Codex would merge a project's server of the same name with one that has secrets. */
  takenNames: string[];
  /** A provider of ours has chosen the model. */
  hasOwnModel: boolean;
  /** Servers run outside Codex's sandbox. So none may with the local runtime, or in a run that is to change nothing. */
  mayRunServers: boolean;
  processes: McpProcesses;
}

export interface ProjectSettings {
  /** Conversation settings. Its `mcp_servers` has only the project's servers. */
  config: Fields;
  /** What was used and what was not, if the project has any settings. */
  notice?: string;
}

/** The part of a project's Codex settings that cannot act on the host. A project that cannot be read has none. */
export async function readProjectSettings(context: ProjectContext): Promise<ProjectSettings> {
  try {
    const files = projectFilesIn(context.remote.server.projectReport);
    if (files.length === 0) return { config: {} };
    if (isDistrusted(context)) throw new Error('your config.toml marks the project as untrusted.');
    const isSettings = ({ name }: ProjectFile): boolean => name.endsWith(SETTINGS_FILE);
    const tables = await Promise.all(files.filter(isSettings).map(parse));
    const { config, used, unused } = choose(mergeTables(...tables), context);
    unused.push(...files.filter((file) => !isSettings(file)).map(({ name }) => name));
    const lines = [
      used.length > 0 && `Using from the project's ${SETTINGS_FILE}: ${named(used)}.`,
      unused.length > 0 &&
        `Not using from the project's ${SETTINGS_FILE} and its folder: ${named(unused)}. Put what you want of these in your own Codex settings.`,
    ];
    return { config, notice: lines.filter(Boolean).join(' ') };
  } catch (error) {
    return { config: {}, notice: `Not using the project's ${SETTINGS_FILE}: ${oneLine(messageOf(error))}` };
  }
}

function isDistrusted({ remote, userSettings }: ProjectContext): boolean {
  const projects = fieldsOf(userSettings.projects);
  return fieldsOf(projects[remote.workspace.hostFolder ?? remote.directory]).trust_level === 'untrusted';
}

async function parse({ name, text }: ProjectFile): Promise<Fields> {
  if (Buffer.byteLength(text) > FILE_LIMIT_BYTES) throw new Error(`${name} is over ${FILE_LIMIT_BYTES / 1024} KiB.`);
  const toml = await import('smol-toml');
  try {
    return toml.parse(text.replace(/^\uFEFF/, ''));
  } catch (cause) {
    const line = cause instanceof toml.TomlError ? `:${cause.line}` : '';
    throw new Error(`${name}${line} is not valid TOML.`, { cause });
  }
}

function choose(settings: Fields, context: ProjectContext): { config: Fields; used: string[]; unused: string[] } {
  const { remote, userSettings, takenNames, hasOwnModel, mayRunServers, processes } = context;
  const { mcp_servers: entries, ...rest } = settings;
  const { kept, refused: unused } = sortKeys(rest, { ...PROMPT_KEYS, ...(!hasOwnModel && MODEL_KEYS) });
  // As in Codex, `-c` comes before the project.
  const config = Object.fromEntries(
    Object.entries(kept).filter(([key]) => !(key in fieldsOf(userSettings.fromOptions))),
  );
  const used = Object.keys(config);
  for (const [name, entry] of Object.entries(fieldsOf(entries))) {
    const mayRun = mayRunServers && SERVER_NAME.test(name) && !takenNames.includes(name);
    const server = mayRun ? workspaceServer(entry, remote.directory) : undefined;
    unused.push(...(server?.refused.map((key) => `mcp_servers.${name}.${key}`) ?? [`mcp_servers.${name}`]));
    if (!server) continue;
    config.mcp_servers = { ...fieldsOf(config.mcp_servers), [name]: processes.inWorkspace(server.kept) };
    used.push(`mcp_servers.${name} (in the workspace)`);
  }
  return { config, used, unused };
}

function named(names: string[]): string {
  const shown = names.map((name) => oneLine(name).slice(0, LONGEST_NAME));
  return firstFew(shown, MOST_NAMED).join(', ');
}
