import type { EventEmitter } from 'node:events';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEVCONTAINER_ENGINES } from '../engines/engines.ts';
import { USUAL_FILES } from '../runtimes/devcontainer/project.ts';
import { isAddress } from '../runtimes/registry.ts';
import { announce } from '../system/dialog.ts';
import { quoteCommand } from '../system/quote.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';
import { Neighbours } from './forward.ts';
import type { ConnectedWorkspace } from './forwarded.ts';
import { NewServers } from './new-servers.ts';
import { freePortNear } from './port-listener.ts';
import { requestText } from './port-request.ts';
import { findServers, findSockets, type Server } from './servers.ts';

const LOOK_EVERY_MS = 2000;
/** A server that is gone again within this time is not worth an offer. */
const SETTLE_MS = 500;
/** A server may need this long to start. After that, a TUI that waits for a prompt costs the workspace nothing. */
const AFTER_TURN_MS = 60_000;

/** How the servers that start in a workspace are offered. */
export interface Offering {
  /** Whether a command is there to be told. */
  isAttended(): boolean;
  hasTui: boolean;
  turns: EventEmitter & { atWork(): unknown[] };
}

interface Watch extends Offering {
  connected: ConnectedWorkspace;
  request: WorkspaceRequest;
  /** As in `PortOwner`. */
  network: string;
  /** When the session's use began, by `performance.now()`. */
  since: number;
  signal: AbortSignal;
}

/** Tells the user of each server that starts, until `signal` aborts. It forwards none: the agent chose them. */
export async function offerServers(watch: Watch): Promise<void> {
  const { turns, signal } = watch;
  const news = new NewServers();
  let changedAt = performance.now();
  const onChange = (): void => void (changedAt = performance.now());
  turns.on('change', onChange);
  while (!signal.aborted) {
    const isDue = watch.isAttended() && (turns.atWork().length > 0 || performance.now() - changedAt < AFTER_TURN_MS);
    // A look fails while the link is down, and the next one makes up for it.
    if (isDue && !(await lookOnce(news, watch).catch(() => true))) break;
    await sleep(LOOK_EVERY_MS, undefined, { signal, ref: false }).catch(() => undefined);
  }
  turns.off('change', onChange);
}

/** False if no later look can bring an offer. */
async function lookOnce(news: NewServers, watch: Watch): Promise<boolean> {
  const { connected, network, since, signal } = watch;
  const sockets = await findSockets(connected);
  if (!sockets) return false;
  if (!news.notice(sockets, performance.now() - since)) return true;
  await sleep(SETTLE_MS, undefined, { signal, ref: false });
  const servers = await findServers(connected);
  if (!servers) return false;
  const now = performance.now() - since;
  const forwards = (await new Neighbours().all()).filter(({ owner }) => owner.network === network);
  const forwarded = forwards.flatMap(({ forward }) => (forward.host ? [] : forward.port));
  if (!watch.isAttended()) return true;
  const chosen = news.choose(servers, forwarded, now);
  const spokenFor: number[] = [];
  for (const server of chosen) {
    const hostPort = (await freePortNear(server.port, spokenFor)) ?? server.port;
    spokenFor.push(hostPort);
    signal.throwIfAborted();
    announce(offerText(server, hostPort, watch));
  }
  if (news.isExhausted) announce('No more servers are offered in this session. `codex-devpod ports` lists them all.');
  return !news.isExhausted;
}

function offerText({ program, port }: Server, hostPort: number, { request, hasTui }: Watch): string {
  const words = ['ports', 'add', requestText({ hostPort, port })];
  const command = quoteCommand(['codex-devpod', ...words, ...selectionOf(request)]);
  const news = `A server${program ? ` (${program})` : ''} now listens on port ${port} in the workspace.`;
  const inTui = hasTui ? `send \\${words.join(' ')} here, or ` : '';
  return `${news} To reach it at localhost:${hostPort}, ${inTui}run:\n${command}`;
}

/** The options that find the workspace from any folder, less those that the defaults would give. */
function selectionOf({ workspace = '.', config, runtime }: WorkspaceRequest): string[] {
  const isUsual = config === undefined || USUAL_FILES.some((file) => config === path.join(workspace, file));
  const isFound = isAddress(workspace) || runtime === 'auto' || runtime in DEVCONTAINER_ENGINES;
  return ['-w', workspace, ...(isUsual ? [] : ['--config', config]), ...(isFound ? [] : ['--runtime', runtime])];
}
