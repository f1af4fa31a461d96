import { existsSync } from 'node:fs';
import path from 'node:path';
import type { HostCodex } from '../provision/host-codex.ts';
import type { CodexPolicy } from '../provision/policy.ts';
import type { Cleanup } from '../system/cleanup.ts';
import type { Failure } from '../system/errors.ts';
import { withDirectLoopback } from '../system/loopback.ts';
import type { WorkspacePath } from '../system/paths.ts';
import { remember } from '../workspace/memory.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import { prepareAnchor } from './host/anchor.ts';
import { startAppServer } from './host/app-server.ts';
import { appServerHome } from './host/codex-home.ts';
import { ConversationTracker } from './conversations/tracker.ts';
import { startExecServer } from './remote/start.ts';
import type { ExecServer } from './remote/exec-server.ts';
import { serveFrontProxy } from './front/proxy.ts';
import { addEnvironment, type CodexSettings, inspectHost } from './host/checks.ts';
import { RelayFilter } from './remote/relay-filter.ts';
import { serveRelay } from './remote/relay.ts';
import type { Fields } from './rpc.ts';
import { chooseFallback, findSandboxProblem, type SandboxMode } from './sandbox.ts';
import type { Endpoint } from './sockets.ts';

/** A model provider of our own, which needs no login. */
export interface Provider {
  id: string;
  configArgs: string[];
  env: Record<string, string>;
}

export interface BridgeOptions {
  target: WorkspaceTarget;
  hostCodex: HostCodex;
  codexPolicy: CodexPolicy;
  codexHome: string;
  /** The user's `-c`, `--enable` and `--disable` options. */
  configArgs: string[];
  /** The settings of the user's `--profile`, which the app-server cannot load by itself. */
  profile: Fields;
  provider: Provider | undefined;
  /** Codex's name for the kind of client. */
  clientName: 'codex-tui' | 'codex_exec';
  sandbox: SandboxMode | undefined;
  approvalPolicy: string | undefined;
  /** Host variables that may enter the workspace. */
  forwardedVariables: string[];
  yes: boolean;
}

/** A workspace with Codex running behind it. Clients connect to `url` with `token`. */
export interface Bridge extends Endpoint {
  anchor: string;
  directory: WorkspacePath;
  /** The environment for Codex's own clients on the host. */
  clientEnv: NodeJS.ProcessEnv;
  /** The app-server's `-c` options. The TUI reads its own settings, so it needs them too. */
  configArgs: string[];
  conversations: ConversationTracker;
  /** Why it can no longer work, once that is so. */
  broken: Promise<Failure>;
}

/** Opens a bridge. All that it starts is registered with `cleanup`, also when it fails half-way. */
export async function openBridge(options: BridgeOptions, cleanup: Cleanup): Promise<Bridge> {
  const { target, hostCodex, provider } = options;
  const anchor = prepareAnchor(target.key);
  const clientEnv = withDirectLoopback({
    ...process.env,
    ...(await appServerHome(options.codexHome)),
    ...provider?.env,
    PWD: anchor,
  });
  const configArgs = [...options.configArgs, ...(provider?.configArgs ?? [])];
  const client = { name: options.clientName, version: hostCodex.version };
  const forwarded = Object.fromEntries(options.forwardedVariables.map((name) => [name, process.env[name]]));

  const hostSide = startAppServer(
    { executable: hostCodex.executable, anchor, env: clientEnv, configArgs, client },
    cleanup,
  ).then(async (appServer) => ({
    appServer,
    settings: { ...(await inspectHost(appServer, anchor)), ...options.profile },
  }));
  // The two sides start together, unless the host may be signed out: that is told before a container is touched.
  if (!provider && !existsSync(path.join(options.codexHome, 'auth.json'))) await hostSide;
  const [{ appServer, settings }, { workspace, execServer, sandboxProblem }] = await Promise.all([
    hostSide,
    openWorkspaceSide(options, forwarded, cleanup),
  ]);
  remember(target.key, { name: target.name, request: target.request });

  const warned = new Set<string>();
  const warnOnce = (message: string): void => {
    if (!warned.has(message)) front.warn(message);
    warned.add(message);
  };
  const relay = await serveRelay(execServer, new RelayFilter(forwarded, warnOnce));
  cleanup.add(() => relay.close());
  await addEnvironment(appServer, relay);

  const permissions = await choosePermissions(options, settings, workspace, await sandboxProblem);
  // The environment was learnt once, and a login shell would reset PATH for each command.
  const config = { ...options.profile, ...(workspace.runtime !== 'local' && { allow_login_shell: false }) };
  const { directory } = execServer;
  const pins = {
    anchor,
    directory,
    permissions,
    config,
    modelProvider: provider?.id ?? settings.model_provider ?? 'openai',
  };
  const conversations = new ConversationTracker(target.key, warnOnce);
  const front = await serveFrontProxy(appServer, pins, (...request) => conversations.observe(...request));
  cleanup.add(() => front.close());

  const broken = Promise.race([appServer.ended, execServer.ended]);
  return { url: front.url, token: front.token, anchor, directory, clientEnv, configArgs, conversations, broken };
}

interface WorkspaceSide {
  workspace: Workspace;
  execServer: ExecServer;
  sandboxProblem: Promise<string | undefined> | undefined;
}

async function openWorkspaceSide(
  { target, hostCodex, codexPolicy, sandbox, yes }: BridgeOptions,
  forwarded: Record<string, string | undefined>,
  cleanup: Cleanup,
): Promise<WorkspaceSide> {
  const openOptions = { yes, mayStart: true };
  const workspace = await target.open(openOptions);
  cleanup.add(() => workspace.link.close());
  for (const [name, value] of Object.entries(forwarded)) if (value !== undefined) workspace.environment[name] = value;
  const execServer = await startExecServer(workspace, hostCodex, codexPolicy, openOptions);
  cleanup.add(() => execServer.close());
  const needsProbe = sandbox === undefined || sandbox === 'workspace-write';
  const sandboxProblem = needsProbe ? findSandboxProblem(execServer) : undefined;
  sandboxProblem?.catch(() => undefined);
  return { workspace, execServer, sandboxProblem };
}

async function choosePermissions(
  { target, sandbox, approvalPolicy }: BridgeOptions,
  settings: CodexSettings,
  { runtime }: Workspace,
  problem: string | undefined,
): Promise<Fields> {
  const approvals = { approvalPolicy: approvalPolicy ?? settings.approval_policy ?? 'on-request' };
  const profile = sandbox ? undefined : settings.default_permissions;
  const wanted = sandbox ?? settings.sandbox_mode ?? 'workspace-write';
  const needsNoSandbox = profile ? profile === ':danger-full-access' : wanted === 'danger-full-access';
  if (problem === undefined || needsNoSandbox)
    return { ...approvals, ...(profile ? { permissions: profile } : { sandbox: wanted }) };
  const fallback = await chooseFallback({ target, runtime, problem, isRequired: sandbox !== undefined });
  return fallback === 'read-only'
    ? { sandbox: fallback, approvalPolicy: approvalPolicy ?? 'on-request' }
    : { ...approvals, sandbox: fallback };
}
