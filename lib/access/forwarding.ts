import { userCodexHome } from '../codex/home.ts';
import type { Settings } from '../settings/table.ts';
import { forbidReuse } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { announce, warn } from '../system/dialog.ts';
import { envModesOf } from '../system/env-modes.ts';
import { usageFailure } from '../system/errors.ts';
import { isShellName } from '../system/quote.ts';
import { answersKey, remember } from '../workspace/memory.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import type { ConnectedWorkspace, Forwarded } from './forwarded.ts';
import { gitIdentity, gitSetUp } from './git.ts';
import { allowedPorts } from './port-consent.ts';
import { parseListedPort, parsePortRequest } from './port-request.ts';
import { MOST_PORTS, Ports } from './ports.ts';
import type { Destination } from './tunnel.ts';

const CREDENTIALS = new Map<string, () => Promise<Forwarded>>([
  ['gh', async () => (await import('./tokens.ts')).github()],
  ['ngrok', async () => (await import('./tokens.ts')).ngrok()],
  ['ssh', async () => (await import('./ssh-keys.ts')).sshKeys()],
  ['ssh-agent', async () => (await import('./agent.ts')).sshAgent()],
]);

interface ForwardingRequest extends Settings {
  /** The user's `-c` options for Codex. */
  configArgs?: string[];
}

export interface Forwarding {
  /** Opens workspaces that have what is forwarded in their `environment` and `setUp`. */
  target: WorkspaceTarget;
  /** The names given with `env:`. */
  variables: string[];
  /** The session opens them for each client, and releases them when it has no client and no turn. */
  ports: Ports;
  /** Connects the ports and the SSH agent. `skipsProjectPorts` leaves out the devcontainer's `forwardPorts`. */
  serve(connected: ConnectedWorkspace & { skipsProjectPorts?: boolean }): Promise<void>;
}

/** Gathers what `--forward` names and takes the `--port` ports, so that either fails before a workspace is touched. */
export async function prepareForwarding(
  target: WorkspaceTarget,
  request: ForwardingRequest,
  cleanup: Cleanup,
): Promise<Forwarding> {
  const { forward = [], port = [], 'ask-again': asksAgain = false } = request;
  if (forward.length > 0 || port.length > 0 || asksAgain) forbidReuse();
  if (asksAgain) remember(answersKey(target.key), { refused: undefined });
  cleanup.add(() => target.endRun?.());
  const { isHost } = target.abilities;
  const wanted = [...new Set(forward.map((what) => what.trim().replace(/^[^:]+/, (kind) => kind.toLowerCase())))];
  const envModes = wanted.flatMap(envModesOf);
  const others = wanted.filter((what) => envModesOf(what).length === 0);
  const forwarded = await Promise.all(others.map((what) => findForwarded(what, request)));
  const ports = new Ports(target);
  cleanup.add(() => ports.close());
  for (const wish of port.map((text) => parsePortRequest(text, '--port'))) await ports.addOption(wish);
  let isFirstOpening = true;

  const withForwarded = async (workspace: Workspace): Promise<Workspace> => {
    if (isFirstOpening) {
      // The project's folder is known only now.
      if (envModes.length > 0)
        forwarded.unshift((await import('./env-files.ts')).envFiles(workspace.hostFolder, envModes));
      if (forwarded.length > 0)
        announce(`Forwarding to ${target.name}: ${forwarded.map(({ name }) => name).join('; ')}.`);
      isFirstOpening = false;
    }
    const environment = Object.assign({}, workspace.environment, ...forwarded.map((one) => one.environment));
    // The host's own files and agent are within a local workspace's reach already.
    if (isHost) return { ...workspace, environment };
    const lines = forwarded.flatMap((one) => one.setUp ?? []);
    const setUp = async (): Promise<string> =>
      [gitSetUp(workspace, await gitIdentity(workspace.hostFolder ?? '/')), ...lines].join('\n');
    return { ...workspace, environment, setUp };
  };
  const open: WorkspaceTarget['open'] = async (options) => {
    const workspace = await target.open(options);
    return withForwarded(workspace).catch(async (error: unknown) => {
      await workspace.link.close();
      throw error;
    });
  };

  return {
    target: { ...target, open },
    variables: wanted.flatMap((what) => variableName(what) ?? []),
    ports,
    async serve({ skipsProjectPorts = false, ...connected }) {
      const listed = isHost ? [] : await allowedPorts(target, connected.workspace(), { asksAgain, skipsProjectPorts });
      ports.connect(connected, parseListed(listed));
      // Clean-up runs in reverse, so this closes the ports before their link, and another session can take them over.
      cleanup.add(() => ports.close());
      if (!isHost) for (const one of forwarded) await one.serve?.(connected, cleanup);
    },
  };
}

function variableName(what: string): string | undefined {
  const name = what.slice('env:'.length);
  return what.startsWith('env:') && isShellName(name) ? name : undefined;
}

async function findForwarded(what: string, request: ForwardingRequest): Promise<Forwarded> {
  const name = variableName(what);
  if (name)
    return (await import('./tokens.ts')).variable(name, userCodexHome(request['codex-home']), request.configArgs ?? []);
  const find = CREDENTIALS.get(what);
  if (find) return find();
  throw usageFailure(
    `--forward cannot be ${what}.`,
    `Use ${[...CREDENTIALS.keys()].join(', ')}, env-files[:MODE] or env:NAME.`,
  );
}

function parseListed(entries: string[]): Destination[] {
  if (entries.length > MOST_PORTS) warn(`Only the first ${MOST_PORTS} entries of "forwardPorts" are forwarded.`);
  return entries.slice(0, MOST_PORTS).flatMap((entry) => {
    const to = parseListedPort(entry);
    if (!to) warn(`"${entry}" in "forwardPorts" is skipped: it is neither PORT nor SERVICE:PORT.`);
    return to ?? [];
  });
}
