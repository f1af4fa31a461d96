import path from 'node:path';
import type { TurnEnvironmentParams } from '../../codex/protocol.ts';
import { type Fields, fieldsOf, isFields } from '../../system/fields.ts';
import { hostPath, isWithin, type WorkspacePath, workspacePath } from '../../system/paths.ts';
import { withoutFeatures } from '../host/features.ts';

export const ENVIRONMENT_ID = 'remote';
/** The methods that open a conversation. */
export const OPENINGS = ['thread/start', 'thread/resume', 'thread/fork'];

/** What the front proxy holds every client to. */
export interface Pins {
  anchor: string;
  directory: WorkspacePath;
  /** More folders in the workspace that commands may write to. */
  addedDirectories: WorkspacePath[];
  /** What each client starts with: `sandbox` or `permissions`, and `approvalPolicy`. */
  permissions: Fields;
  modelProvider: string | undefined;
  /** Codex settings for every conversation, by dotted name. */
  config: Fields;
  /** The settings taken from the project's `.codex/config.toml`. */
  projectConfig: Promise<Fields>;
  /** Features that no conversation may have. */
  disabledFeatures: string[];
  /** Commands in a sandbox that lets them write may also use the network. */
  allowsNetwork: boolean;
  /** Changes a table of MCP servers so that those with a command run on the host. */
  onHost(servers: Fields): Fields;
}

/** Points every host-side folder in a request at the anchor. */
export function pinFolders(params: Fields, { anchor }: Pick<Pins, 'anchor'>): void {
  if (params.cwd) params.cwd = anchor;
  if (params.cwds) params.cwds = [anchor];
}

/** Host-side work happens in the anchor, and commands in the workspace. */
export function pinEnvironment(params: Fields, pins: Pins): void {
  params.cwd = pins.anchor;
  if (hasNoEnvironment(params)) return;
  params.environments = environmentsOf(pins);
  delete params.runtimeWorkspaceRoots;
}

export function environmentsOf({ directory, addedDirectories }: Pins): TurnEnvironmentParams[] {
  return [{ environmentId: ENVIRONMENT_ID, cwd: directory, runtimeWorkspaceRoots: [directory, ...addedDirectories] }];
}

/** The workspace's path for one that a client gave. Until it has a conversation, the TUI gives its own folder. */
export function inWorkspace(given: unknown, { anchor, directory }: Pins): WorkspacePath {
  if (typeof given !== 'string' || isWithin(path.dirname(anchor), hostPath('/', given))) return directory;
  return workspacePath(directory, given);
}

/** Opens a conversation with this run's settings, whatever the client or the stored conversation had. */
export async function pinSettings(params: Fields, pins: Pins, permissions: Fields): Promise<void> {
  params.cwd = pins.anchor;
  if (params.experimentalPredictionMode) return;
  const { mcp_servers: servers, ...project } = isHelperThread(params) ? {} : await pins.projectConfig;
  const config = { ...pins.config, ...project };
  if (servers) config.mcp_servers = { ...fieldsOf(servers), ...fieldsOf(config.mcp_servers) };
  params.config = withoutFeatures({ ...config, ...fieldsOf(params.config) }, pins.disabledFeatures);
  params.modelProvider ??= pins.modelProvider;
  if (isHelperThread(params)) return;
  Object.assign(params, { sandbox: null, permissions: null }, permissions);
}

/** The TUI has the model write a conversation's title in a separate, read-only thread with no tools. */
function isHelperThread({ ephemeral, permissions, sandbox }: Fields): boolean {
  return ephemeral === true && (permissions === ':read-only' || sandbox === 'read-only');
}

export function hasNoEnvironment({ environments }: Fields): boolean {
  return Array.isArray(environments) && environments.length === 0;
}

const PATH_FIELDS = new Set(['cwd', 'cwds', 'runtimeWorkspaceRoots', 'writableRoots']);

/** Shows the client the workspace's directory wherever a path field names the anchor. Text is left as it is. */
export function unpin(value: unknown, pins: Pins): void {
  const shown = (folder: unknown): unknown => (folder === pins.anchor ? pins.directory : folder);
  if (Array.isArray(value)) for (const item of value) unpin(item, pins);
  if (!isFields(value)) return;
  for (const [name, field] of Object.entries(value)) {
    if (PATH_FIELDS.has(name)) value[name] = Array.isArray(field) ? field.map(shown) : shown(field);
    else unpin(field, pins);
  }
}
