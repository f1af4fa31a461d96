import type { WorkspacePath } from '../../system/paths.ts';
import { type Fields, fieldsOf, isFields } from '../rpc.ts';

export const ENVIRONMENT_ID = 'remote';

/** What the front proxy holds every client to. */
export interface Pins {
  anchor: string;
  directory: WorkspacePath;
  /** `sandbox` or `permissions`, and `approvalPolicy`. */
  permissions: Fields;
  modelProvider: string | undefined;
  /** Codex settings for every conversation, by dotted name. */
  config: Fields;
}

/** Points every host-side folder in a request at the anchor. */
export function pinFolders(params: Fields, { anchor }: Pins): void {
  if (params.cwd) params.cwd = anchor;
  if (params.cwds) params.cwds = [anchor];
}

/** Host-side work happens in the anchor, and commands in the workspace. */
export function pinEnvironment(params: Fields, { anchor, directory }: Pins): void {
  params.cwd = anchor;
  if (hasNoEnvironment(params)) return;
  const roots = Array.isArray(params.runtimeWorkspaceRoots) ? (params.runtimeWorkspaceRoots as unknown[]) : undefined;
  params.environments = [{ environmentId: ENVIRONMENT_ID, cwd: directory, runtimeWorkspaceRoots: roots }];
  delete params.runtimeWorkspaceRoots;
}

/** Opens a conversation with this run's settings, whatever the client or the stored conversation had. */
export function pinSettings(params: Fields, pins: Pins): void {
  params.cwd = pins.anchor;
  if (params.experimentalPredictionMode) return;
  params.config = { ...pins.config, ...fieldsOf(params.config) };
  params.modelProvider ??= pins.modelProvider;
  if (isHelperThread(params)) return;
  Object.assign(params, { sandbox: null, permissions: null }, pins.permissions);
}

/** The TUI names a conversation in a read-only thread of its own, with no tools. */
function isHelperThread({ ephemeral, permissions, sandbox }: Fields): boolean {
  return ephemeral === true && (permissions === ':read-only' || sandbox === 'read-only');
}

export function hasNoEnvironment({ environments }: Fields): boolean {
  return Array.isArray(environments) && environments.length === 0;
}

const PATH_FIELDS = new Set(['cwd', 'cwds', 'runtimeWorkspaceRoots', 'writableRoots']);

/** Shows the client the workspace's directory wherever a path field names the anchor. Text is left as it is. */
export function unpin(value: unknown, pins: Pins): void {
  const shown = (path: unknown): unknown => (path === pins.anchor ? pins.directory : path);
  if (Array.isArray(value)) for (const item of value) unpin(item, pins);
  if (!isFields(value)) return;
  for (const [name, field] of Object.entries(value)) {
    if (PATH_FIELDS.has(name)) value[name] = Array.isArray(field) ? field.map(shown) : shown(field);
    else unpin(field, pins);
  }
}
