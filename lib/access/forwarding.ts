import { userCodexHome } from '../codex/home.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { announce } from '../system/dialog.ts';
import { envModesOf } from '../system/env-modes.ts';
import { usageFailure } from '../system/errors.ts';
import { isShellName } from '../system/quote.ts';
import { answersKey, remember } from '../workspace/memory.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import type { Gift } from './gift.ts';
import { gitIdentity, gitSetUp } from './git.ts';
import { allowedPorts } from './port-consent.ts';
import type { Ports } from './ports.ts';

const GIFTS = new Map<string, () => Promise<Gift>>([
  ['gh', async () => (await import('./tokens.ts')).github()],
  ['ngrok', async () => (await import('./tokens.ts')).ngrok()],
  ['ssh', async () => (await import('./ssh-keys.ts')).sshKeys()],
  ['ssh-agent', async () => (await import('./agent.ts')).sshAgent()],
]);

/** A running session in a workspace. Its link and folder change with reconnections. */
export interface Place {
  workspace(): Workspace;
  folder(): string;
  onReconnect(listener: () => void): void;
  /** Leaves out the devcontainer's `forwardPorts`. */
  skipsProjectPorts?: boolean;
}

interface ForwardingRequest {
  forward?: string[];
  port?: string[];
  'ask-again'?: boolean;
  'codex-home'?: string;
  /** The user's `-c` options for Codex. */
  configArgs?: string[];
}

export interface Forwarding {
  /** Opens workspaces that have what is forwarded in their `environment` and `setUp`. */
  target: WorkspaceTarget;
  /** The names given with `env:`. */
  variables: string[];
  /** Starts what needs a running session: ports, and the SSH agent. */
  serve(place: Place): Promise<void>;
}

/** Gathers what `--forward` names and takes the `--port` ports, so that either fails before a workspace is touched. */
export async function prepareForwarding(
  target: WorkspaceTarget,
  request: ForwardingRequest,
  cleanup: Cleanup,
): Promise<Forwarding> {
  const { forward = [], port = [], 'ask-again': asksAgain = false } = request;
  if (asksAgain) remember(answersKey(target.key), { refused: undefined });
  cleanup.add(() => target.endRun?.());
  const isLocal = target.abilities.isHost;
  const wanted = [...new Set(forward.map((what) => what.trim().replace(/^[^:]+/, (kind) => kind.toLowerCase())))];
  const envModes = wanted.flatMap(envModesOf);
  const others = wanted.filter((what) => envModesOf(what).length === 0);
  const gifts = await Promise.all(others.map((what) => findGift(what, request)));
  let ports = port.length > 0 ? await forwardPortOptions(port, isLocal, cleanup) : undefined;
  let fromFiles: Gift[] | undefined;

  const furnish = async (workspace: Workspace): Promise<Workspace> => {
    if (!fromFiles) {
      fromFiles =
        envModes.length > 0 ? [(await import('./env-files.ts')).envFiles(workspace.hostFolder, envModes)] : [];
      gifts.unshift(...fromFiles);
      if (gifts.length > 0) announce(`Forwarding to ${target.name}: ${gifts.map(({ name }) => name).join('; ')}.`);
    }
    const environment = Object.assign({}, workspace.environment, ...gifts.map((gift) => gift.environment));
    // The host's own files and agent are within a local workspace's reach already.
    if (isLocal) return { ...workspace, environment };
    const setUp = async (): Promise<string> =>
      [
        gitSetUp(workspace, await gitIdentity(workspace.hostFolder ?? '/')),
        ...gifts.flatMap((gift) => gift.setUp ?? []),
      ].join('\n');
    return { ...workspace, environment, setUp };
  };

  return {
    target: { ...target, open: async (options) => closingOnFailure(await target.open(options), furnish) },
    variables: wanted.flatMap((what) => variableName(what) ?? []),
    async serve(place) {
      const occasion = { asksAgain, skipsPorts: place.skipsProjectPorts ?? false };
      const forwardPorts = isLocal ? [] : await allowedPorts(target, place.workspace(), occasion);
      if (forwardPorts.length > 0) ports ??= await newPorts(cleanup);
      await ports?.connect(() => place.workspace().link, forwardPorts);
      if (!isLocal) for (const gift of gifts) await gift.serve?.(place, cleanup);
    },
  };
}

function variableName(what: string): string | undefined {
  const name = what.slice('env:'.length);
  return what.startsWith('env:') && isShellName(name) ? name : undefined;
}

async function findGift(what: string, request: ForwardingRequest): Promise<Gift> {
  const name = variableName(what);
  if (name)
    return (await import('./tokens.ts')).variable(name, userCodexHome(request['codex-home']), request.configArgs ?? []);
  const find = GIFTS.get(what);
  if (find) return find();
  throw usageFailure(
    `--forward cannot be ${what}.`,
    `Use ${[...GIFTS.keys()].join(', ')}, env-files[:MODE] or env:NAME.`,
  );
}

async function forwardPortOptions(options: string[], isLocal: boolean, cleanup: Cleanup): Promise<Ports> {
  const requests = [...new Set(options)].map((await import('./ports.ts')).parsePortOption);
  const ports = await newPorts(cleanup);
  for (const request of requests) {
    // A local workspace's server is on that port already, or needs it.
    if (!isLocal || request.hostPort !== request.to.port) await ports.forwardExactly(request);
  }
  return ports;
}

async function newPorts(cleanup: Cleanup): Promise<Ports> {
  const ports = new (await import('./ports.ts')).Ports();
  cleanup.add(() => ports.close());
  return ports;
}

async function closingOnFailure(
  workspace: Workspace,
  use: (opened: Workspace) => Promise<Workspace>,
): Promise<Workspace> {
  try {
    return await use(workspace);
  } catch (error) {
    await workspace.link.close();
    throw error;
  }
}
