import { existsSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { appServerHome, loginStoreArgs } from '../codex/home.ts';
import { ConversationTracker } from '../conversations/tracker.ts';
import { withDirectLoopback } from '../http/loopback.ts';
import type { Endpoint } from '../http/web-sockets.ts';
import type { Settings } from '../settings/table.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import type { Failure } from '../system/errors.ts';
import { remember } from '../workspace/memory.ts';
import { choosePins, type PinRequest, type Running } from './choose-pins.ts';
import { generatedImages } from './extensions/generated-images.ts';
import { hostFileDetour } from './extensions/host-files.ts';
import { McpProcesses } from './extensions/mcp-processes.ts';
import { userSkills } from './extensions/skills.ts';
import { type Admission, FrontProxy } from './front/proxy.ts';
import { prepareAnchor } from './host/anchor.ts';
import { LOGIN_IN_MEMORY, signInWithKey } from './host/api-key.ts';
import { startAppServer } from './host/app-server.ts';
import { addEnvironment, inspectHost } from './host/checks.ts';
import { hookShellVariables } from './host/hook-shell.ts';
import { serveRelay } from './remote/relay.ts';
import { RelayFilter } from './remote/relay-filter.ts';
import { Remote, type RemoteOptions } from './remote/remote.ts';

export type { Admission };

/** The workspace starts more slowly than the app-server, so its first requests get this long to go out first. */
const HEAD_START_MS = 10;

/** A model provider of our own, which needs no login. */
export interface Provider {
  id: string;
  configArgs: string[];
  env: Record<string, string>;
}

export interface BridgeOptions extends PinRequest, RemoteOptions {
  codexHome: string;
  /** The user's `-c`, `--enable` and `--disable` options. */
  configArgs: string[];
  provider: Provider | undefined;
  /** A key to sign in with, for this bridge alone. */
  apiKey?: string;
  /** The client that Codex credits the conversations to. */
  clientName: 'codex-tui' | 'codex_exec';
  /** Whether the conversations are listed by `sessions` and `resume`. */
  isIndexed: boolean;
  /** The settings that each indexed conversation remembers. */
  remembered: Settings;
  /** Names that Codex's own configuration may send to the workspace. */
  forwardedVariables: string[];
}

/** A workspace with Codex running behind it. Each client connects through an admission of its own. */
export interface Bridge extends Omit<FrontProxy, 'close'> {
  anchor: string;
  remote: Remote;
  /** The variables that Codex's own clients need, beyond those of their command. */
  clientEnv: NodeJS.ProcessEnv;
  /** The app-server's `-c` options. The TUI reads its own settings, so it needs them too. */
  configArgs: string[];
  /** Settles with the reason, once the bridge can no longer work. */
  broken: Promise<Failure>;
  /** Gives the folder for a TUI to run in, where its `@` search finds the workspace's files. */
  serveMentions(admission: Admission): Promise<string>;
}

/** The two halves of Codex, both running, and the relay between them. */
interface Servers extends Running {
  clientEnv: NodeJS.ProcessEnv;
  relay: Endpoint;
}

/** Opens a bridge. All that it starts is registered with `cleanup`, also when it fails half-way. */
export async function openBridge(options: BridgeOptions, cleanup: Cleanup): Promise<Bridge> {
  const { target, isIndexed, remembered } = options;
  const servers = await startServers(options, cleanup);
  const { appServer, remote, clientEnv } = servers;
  const { anchor, configArgs } = servers.launch;
  remember(target.key, { name: target.name, request: target.request });
  const [pins] = await Promise.all([choosePins(options, servers, cleanup), addEnvironment(appServer, servers.relay)]);
  const tracker = keep(new ConversationTracker(target.key, { isIndexed, remembered }), cleanup);
  return {
    ...keep(new FrontProxy({ appServer, pins, remote, tracker }), cleanup),
    anchor,
    remote,
    clientEnv,
    configArgs,
    broken: Promise.race([appServer.ended, remote.lost]),
    serveMentions: async (admission) => (await import('./front/mentions.ts')).serveMentions(admission, anchor, remote),
  };
}

async function startServers(options: BridgeOptions, cleanup: Cleanup): Promise<Servers> {
  const { target, codexHome, provider, apiKey } = options;
  const openRemote = (): Promise<Remote> => Remote.open(options).then((remote) => keep(remote, cleanup));
  // The two sides start together, unless the host may be signed out: that is told before a container is touched.
  const isSignedIn = (provider ?? apiKey) !== undefined || existsSync(path.join(codexHome, 'auth.json'));
  const early = isSignedIn ? openRemote() : undefined;
  if (early) await Promise.race([early, sleep(HEAD_START_MS)]);

  const { launch, clientEnv } = await prepareLaunch(prepareAnchor(target.key), options, cleanup);
  const { anchor, env } = launch;
  const hookShell = target.abilities.isHost ? {} : hookShellVariables(anchor, caller().env.SHELL);
  const configArgs = [...launch.configArgs, ...(apiKey ? LOGIN_IN_MEMORY : [])];
  const starting = startAppServer({ ...launch, configArgs, env: { ...env, ...hookShell } }, cleanup);
  const inspecting = starting.then(async (appServer) => {
    if (apiKey) await signInWithKey(appServer, apiKey);
    return inspectHost(appServer, anchor);
  });
  const opening = early ?? inspecting.then(openRemote);
  const mcp = new McpProcesses(launch);
  const files = { appServer: starting, remote: opening, anchor, codexHome, appServerHome: env.CODEX_HOME ?? codexHome };
  const detours = [mcp.openDetour, hostFileDetour([userSkills(files), generatedImages(files)], opening)];
  const serving = serveRelay(opening, new RelayFilter(options.forwardedVariables), detours).then((relay) =>
    keep(relay, cleanup),
  );
  const [appServer, userSettings, remote, relay] = await Promise.all([starting, inspecting, opening, serving]);
  return { launch, clientEnv, appServer, userSettings, remote, relay, mcp };
}

/** How to start an app-server on the host. Use it for every one, so that none gets remote control. */
export async function prepareLaunch(
  anchor: string,
  options: Pick<BridgeOptions, 'hostCodex' | 'codexHome' | 'provider' | 'configArgs' | 'clientName'>,
  cleanup: Cleanup,
): Promise<Pick<Servers, 'launch' | 'clientEnv'>> {
  const { hostCodex, codexHome, provider } = options;
  const home = await appServerHome(codexHome, cleanup);
  const clientEnv = { ...home, ...provider?.env, PWD: anchor };
  const configArgs = [...options.configArgs, ...(await loginStoreArgs(codexHome)), ...(provider?.configArgs ?? [])];
  const client = { name: options.clientName, version: hostCodex.version };
  // Remote control that the user turned on in plain Codex would let its clients in past the front proxy.
  const env = withDirectLoopback({
    ...caller().env,
    ...clientEnv,
    CODEX_INTERNAL_APP_SERVER_REMOTE_CONTROL_DISABLED: '1',
  });
  return { clientEnv, launch: { executable: hostCodex.executable, anchor, env, configArgs, client } };
}

function keep<Part extends { close(): unknown }>(part: Part, cleanup: Cleanup): Part {
  cleanup.add(() => part.close());
  return part;
}
