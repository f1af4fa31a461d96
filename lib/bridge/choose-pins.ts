import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { workspacePath } from '../system/paths.ts';
import { mountedPath } from '../workspace/mounted-path.ts';
import { routeHooks } from './extensions/hooks.ts';
import type { McpProcesses } from './extensions/mcp-processes.ts';
import { mcpSettings, serverNames } from './extensions/mcp-settings.ts';
import { pluginServers } from './extensions/plugin-servers.ts';
import { readProjectSettings } from './extensions/project-settings.ts';
import type { Pins } from './front/pins.ts';
import type { AppServer, AppServerLaunch } from './host/app-server.ts';
import type { CodexSettings } from './host/checks.ts';
import { MEMORIES_NOTICE, memoryFeatures, SKILL_INSTALLS } from './host/features.ts';
import { choosePermissions, type PermissionRequest } from './permissions.ts';
import type { Remote } from './remote/remote.ts';

export interface PinRequest extends PermissionRequest {
  /** The settings of the user's `--profile`, which the app-server cannot load by itself. */
  profile: Fields;
  provider: { id: string } | undefined;
  /** For how long Codex keeps an idle conversation loaded, and so locked, once it has no client. */
  unloadDelaySeconds: number;
  /** More folders that commands may write to. A relative one counts from the workspace's directory. */
  addedDirectories: string[];
  /** More entries for `mcp_servers`. */
  mcpServers: Fields;
}

/** The running parts of a bridge that decide its conversations' settings. */
export interface Running {
  launch: AppServerLaunch;
  appServer: AppServer;
  userSettings: CodexSettings;
  remote: Remote;
  mcp: McpProcesses;
}

/** Decides the settings of every conversation, and starts the hooks' endpoint that they name. */
export async function choosePins(options: PinRequest, running: Running, cleanup: Cleanup): Promise<Pins> {
  const { provider, profile } = options;
  const { launch, appServer, userSettings, remote, mcp } = running;
  const { directory } = remote;
  const { isHost } = options.target.abilities;
  const settings = { ...userSettings, ...profile };
  const [permissions, plugins, hooks] = await Promise.all([
    choosePermissions(options, settings, remote),
    pluginServers(launch, userSettings),
    isHost ? undefined : routeHooks({ appServer, launch, directory, profile }, cleanup),
  ]);
  const servers = {
    configured: userSettings.mcp_servers,
    added: { ...plugins, ...hooks?.servers, ...options.mcpServers },
    profile: profile.mcp_servers,
    options: userSettings.fromOptions?.mcp_servers,
  };
  mcp.supervise(appServer, remote, cleanup);
  const project = readProjectSettings({
    remote,
    userSettings,
    takenNames: serverNames(servers),
    hasOwnModel: provider !== undefined && userSettings.fromOptions?.model !== undefined,
    mayRunServers: !isHost && !isReadOnly(permissions),
    processes: mcp,
  });
  const memories = memoryFeatures(userSettings, profile, userSettings.fromOptions ?? {});
  if (memories.length > 0) warn(MEMORIES_NOTICE);
  void project.then(({ notice }) => notice && warn(notice));
  return {
    anchor: launch.anchor,
    directory,
    addedDirectories: options.addedDirectories.map(
      (folder) => mountedPath(remote.workspace, folder) ?? workspacePath(directory, folder),
    ),
    permissions,
    config: {
      thread_unload_delay_secs: userSettings.thread_unload_delay_secs ?? options.unloadDelaySeconds,
      // The gate decides on each host, so the sandbox need not keep commands from all of them.
      ...(remote.workspace.gate &&
        !userSettings.sandbox_workspace_write && { 'sandbox_workspace_write.network_access': true }),
      ...profile,
      ...hooks?.config,
      ...mcpSettings(servers, mcp, launch.anchor),
      // Commands already have the login shell's variables, and another login shell would reset PATH.
      ...(!isHost && { allow_login_shell: false }),
    },
    projectConfig: project.then(({ config }) => config),
    disabledFeatures: [SKILL_INSTALLS, 'memories', ...memories],
    allowsNetwork: Boolean(
      settings.sandbox_workspace_write
        ? fieldsOf(settings.sandbox_workspace_write).network_access
        : remote.workspace.gate,
    ),
    onHost: (added) => fieldsOf(mcpSettings({ added }, mcp, launch.anchor).mcp_servers),
    modelProvider: provider?.id ?? settings.model_provider ?? 'openai',
  };
}

function isReadOnly({ sandbox, permissions }: Fields): boolean {
  return sandbox === 'read-only' || permissions === ':read-only';
}
