import { prepareForwarding } from '../access/forwarding.ts';
import type { Ports } from '../access/ports.ts';
import { type Bridge, openBridge } from '../bridge/bridge.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import { filesReadAtStart, readProfile, userCodexHome } from '../codex/home.ts';
import { findHostCodex, type HostCodex } from '../provision/host-codex.ts';
import { DEFAULT_POLICY, validatePolicy } from '../provision/policy.ts';
import { toRemember } from '../settings/resolve.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { withUser } from '../system/dialog.ts';
import { dependOn } from '../system/files.ts';
import { configPath } from '../system/paths.ts';
import { type Guard, guardWorkspace } from '../workspace/planted/guard.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import type { ClientKind } from './clients.ts';
import { connectedThrough } from './connected.ts';
import { gateWorkspace, type Gating } from './gate.ts';
import { type Model, startModel } from './provider.ts';
import { requestOf, type SessionSpec } from './spec.ts';
import { outsideServers } from './user-servers.ts';
import { selectTargetAt } from './workspace.ts';

/** A workspace with Codex working in it, and with all that the promises need: the guard, git exchange, gate and forwarding. */
export interface Session {
  target: WorkspaceTarget;
  bridge: Bridge;
  hostCodex: HostCodex;
  model: Model;
  ports: Ports;
  guard: Guard;
  gate: Gating;
}

/** Turns a spec into a finished session. All that it starts is registered with `cleanup`, also if it fails half-way. */
export async function openSession(spec: SessionSpec, client: ClientKind, cleanup: Cleanup): Promise<Session> {
  const { settings, typed = {}, request = requestOf(settings) } = spec;
  const codexArgs = sortCodexArguments(settings['codex-arg'] ?? []);
  const { version = DEFAULT_POLICY.version, sync = DEFAULT_POLICY.sync } = settings;
  const { 'remote-codex': remoteCodex, 'remote-dir': remoteDir } = settings;
  const codexPolicy = validatePolicy({ version, sync, remoteCodex, remoteDir });
  const codexHome = userCodexHome(settings['codex-home']);
  [...filesReadAtStart(codexHome), configPath('mcp')].forEach(dependOn);
  let foundCodex: Promise<HostCodex> | undefined;
  const findCodex = (): Promise<HostCodex> => (foundCodex ??= findHostCodex(settings.codex));

  // A client may cover the terminal, so the warnings of the model, the bridge and the ports go to it once it is there.
  let opened: Bridge | undefined = undefined;
  const { user } = caller();
  const toClients = { warn: (message: string) => void (opened?.warnClients(message) || user.warn(message)) };

  const model = await withUser(toClients, () => startModel(spec, codexArgs, findCodex, cleanup));
  const target = await selectTargetAt(spec, codexArgs.workdir);
  const saveWorkOf = request.copy && (await import('../tasks/work.ts')).attendTask(request.copy, cleanup);
  // A task's container has nothing of the user's that Codex's sandbox could protect.
  const usualSandbox = request.copy && target.abilities.isContainer ? 'danger-full-access' : undefined;
  const guard = guardWorkspace(target, cleanup);
  const forwarding = await prepareForwarding(guard.target, { ...settings, configArgs: codexArgs.configArgs }, cleanup);
  const gate = gateWorkspace(forwarding.target, settings, cleanup);
  const hostCodex = await findCodex();
  dependOn(hostCodex.executable);
  const profile = codexArgs.profile === undefined ? {} : await readProfile(codexHome, codexArgs.profile);
  const outside = await outsideServers(settings, target, { codexHome, profile });
  const packHost = { settings, codexArgs, target, client, checkUrl: gate.checkUrl, bridge: () => bridge };
  const packs =
    (settings.tools ?? settings['allow-tool']) &&
    (await (await import('./tool-packs.ts')).serveTools(packHost, cleanup));
  // Codex's own clients get the model on their command line. A run has no such client, so the app-server gets it.
  const modelName = client.isBackground && (codexArgs.model ?? settings.model);
  const takesKey = client.takesApiKey && !model.provider;

  const bridge: Bridge = await withUser(toClients, () =>
    openBridge(
      {
        target: gate.target,
        guard,
        hostCodex,
        codexPolicy,
        codexHome,
        configArgs: [...codexArgs.configArgs, ...(modelName ? [`--config=model=${JSON.stringify(modelName)}`] : [])],
        profile,
        provider: model.provider,
        apiKey: (takesKey && caller().env.CODEX_API_KEY?.trim()) || undefined,
        clientName: client.name,
        unloadDelaySeconds: client.approver === 'nobody' ? 1 : 3,
        isIndexed: !client.isBackground,
        remembered: { ...toRemember(typed), ...model.remembered },
        sandbox: codexArgs.sandbox ?? settings.sandbox ?? usualSandbox,
        // A script that uses the SDK cannot know that its sandbox will not start in this container.
        acceptsFallback: codexArgs.isFromSdk,
        approvalPolicy: client.approver === 'nobody' ? 'never' : codexArgs.approvalPolicy,
        addedDirectories: codexArgs.addedDirectories,
        forwardedVariables: forwarding.variables,
        mcpServers: { ...outside.settings, ...packs },
        patienceMs: client.patienceMs,
      },
      cleanup,
    ),
  );
  opened = bridge;
  saveWorkOf?.(bridge);
  const { remote, network } = bridge;
  gate.attend({
    ask: async (peer) => (client.approver === 'person' ? network.ask(peer) : 'unattended'),
    onRefused: (peer, reason) => network.tell(peer, reason),
  });
  outside.checkAgainst(remote.workspace);
  await withUser(toClients, () =>
    forwarding.serve({ skipsProjectPorts: client.isBackground, ...connectedThrough(remote) }),
  );
  return { target, bridge, hostCodex, model, ports: forwarding.ports, guard, gate };
}
