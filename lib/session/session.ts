import { prepareForwarding } from '../access/forwarding.ts';
import { type Bridge, openBridge } from '../bridge/bridge.ts';
import type { CodexArguments } from '../codex/arguments.ts';
import { readProfile, userCodexHome } from '../codex/home.ts';
import { findHostCodex, type HostCodex } from '../provision/host-codex.ts';
import { DEFAULT_POLICY, validatePolicy } from '../provision/policy.ts';
import { containerSettingsOf } from '../runtimes/managed/settings.ts';
import { selectWorkspace } from '../runtimes/select.ts';
import { configuredSettings } from '../settings/configured.ts';
import { toRemember } from '../settings/remembered.ts';
import type { ContainerSettings, Settings } from '../settings/table.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn, withUser } from '../system/dialog.ts';
import type { User } from '../system/user.ts';
import { guardWorkspace } from '../workspace/planted/guard.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';
import { type Model, startModel } from './provider.ts';
import { outsideServers } from './user-servers.ts';

export interface Purpose {
  /** All but `tui` are unattended. */
  kind: 'tui' | 'exec' | 'automation';
  request: WorkspaceRequest;
  typed?: Settings;
}

export interface Session {
  bridge: Bridge;
  hostCodex: HostCodex;
  model: Model;
}

export function requestOf(options: Settings): WorkspaceRequest {
  const { workspace, runtime = 'auto', config, user, workdir, git } = options;
  return { workspace, runtime, config, user, workdir, git, container: containerSettingsOf(options) };
}

/** Turns the command line into a running bridge. */
export function openSession(
  options: Settings,
  codexArgs: CodexArguments,
  purpose: Purpose,
  cleanup: Cleanup,
): Promise<Session> {
  const { user } = caller();
  let session: Session | undefined;
  const warn = (message: string): void => void (session?.bridge.warnClients(message) || user.warn(message));
  return withUser({ warn }, async () => (session = await open(options, codexArgs, purpose, cleanup, user)));
}

async function open(
  options: Settings,
  codexArgs: CodexArguments,
  { kind, request, typed = {} }: Purpose,
  cleanup: Cleanup,
  user: User,
): Promise<Session> {
  const codexPolicy = validatePolicy({
    version: options.version ?? DEFAULT_POLICY.version,
    sync: options.sync ?? DEFAULT_POLICY.sync,
    remoteCodex: options['remote-codex'],
    remoteDir: options['remote-dir'],
  });
  const codexHome = userCodexHome(options['codex-home']);
  let foundCodex: Promise<HostCodex> | undefined;
  const findCodex = (): Promise<HostCodex> => (foundCodex ??= findHostCodex(options.codex));
  const model = await startModel(options, codexArgs, findCodex, cleanup);
  const target = await selectWorkspace({ ...request, workdir: codexArgs.workdir ?? request.workdir });
  if (request.container && !target.abilities.takesContainerSettings) await warnOfUnused(request.container, target.name);
  const guard = withUser(user, () => guardWorkspace(target, cleanup));
  const forwarding = await prepareForwarding(guard.target, { ...options, configArgs: codexArgs.configArgs }, cleanup);
  const hostCodex = await findCodex();
  const live = { kind, permissions: (id?: string) => bridge.permissionsOf(id), bridge: () => bridge };
  const profile = codexArgs.profile === undefined ? {} : await readProfile(codexHome, codexArgs.profile);
  const outside = await outsideServers(options, target, { codexHome, profile });
  const packs =
    (options.tools ?? options['allow-tool'])
      ? await withUser(user, async () =>
          (await import('./tool-packs.ts')).serveTools({ options, codexArgs, target, ...live }, cleanup),
        )
      : {};
  const bridge: Bridge = await openBridge(
    {
      target: forwarding.target,
      guard,
      hostCodex,
      codexPolicy,
      codexHome,
      configArgs: codexArgs.configArgs,
      profile,
      provider: model.provider,
      clientName: kind === 'tui' ? 'codex-tui' : 'codex_exec',
      isIndexed: kind !== 'automation',
      remembered: toRemember(typed, model.remembered),
      addedDirectories: codexArgs.addedDirectories,
      sandbox: codexArgs.sandbox ?? options.sandbox,
      // As in plain `codex exec`, there is no one to ask.
      approvalPolicy: kind === 'exec' ? 'never' : codexArgs.approvalPolicy,
      forwardedVariables: forwarding.variables,
      mcpServers: { ...outside.settings, ...packs },
      // Someone at the TUI can decide for themselves when to give up.
      patienceMs: kind === 'tui' ? Infinity : 5 * 60_000,
    },
    cleanup,
  );
  const { remote } = bridge;
  outside.checkAgainst(remote.workspace);
  await forwarding.serve({
    // In the background they would take the ports from the user's own session.
    skipsProjectPorts: kind === 'automation',
    workspace: () => remote.workspace,
    folder: () => remote.server.folder,
    onReconnect: (listener) => remote.onReconnect(listener),
  });
  return { bridge, hostCodex, model };
}

/** Configured settings are meant for other projects too, but a typed one was meant for this. */
async function warnOfUnused(given: ContainerSettings, workspace: string): Promise<void> {
  const configured = await configuredSettings().catch(() => ({}));
  const typed = Object.entries(given).filter(
    ([name, value]) => !(name in configured) && name !== 'remember' && value !== 'default',
  );
  if (typed.length === 0) return;
  warn(`Not using ${typed.map(([name]) => `--${name}`).join(', ')}: ${workspace} is not a managed container.`);
}
