import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import connectScript from '../../remote-scripts/connect.sh';
import { type Link, LINK_LOST } from '../link/link.ts';
import { type ReportingProcess, startReporting } from '../link/reports.ts';
import { withDeadline } from '../system/deadline.ts';
import { messageOf } from '../system/errors.ts';
import { resetSocket, CONNECT_LIMIT_MS, type Destination, Tunnel } from './tunnel.ts';

const RETRY_MS = 250;

/** Takes connections into the workspace. Nothing runs there until the first one comes. */
export class Connections {
  readonly #tunnels = new Map<Link, Promise<Tunnel | undefined>>();

  async carry(link: Link, socket: Socket, to: Destination, onRefused: (reason: string) => void): Promise<void> {
    try {
      const tunnel = await this.#tunnelOn(link);
      if (tunnel) tunnel.carry(socket, to, onRefused);
      else await carryAlone(link, socket, to);
    } catch (error) {
      onRefused(messageOf(error));
      resetSocket(socket);
    }
  }

  /** A later connection opens another tunnel. */
  close(): void {
    for (const opening of this.#tunnels.values()) opening.then((tunnel) => tunnel?.close()).catch(() => undefined);
    this.#tunnels.clear();
  }

  #tunnelOn(link: Link): Promise<Tunnel | undefined> {
    const known = this.#tunnels.get(link);
    if (known) return known;
    this.close();
    const opening = Tunnel.open(link);
    const forget = (): boolean => this.#tunnels.get(link) === opening && this.#tunnels.delete(link);
    opening.then((tunnel) => tunnel?.ended.then(forget), forget);
    this.#tunnels.set(link, opening);
    return opening;
  }
}

/** Without a tunnel, each connection takes a command of its own. */
async function carryAlone(link: Link, socket: Socket, to: Destination): Promise<void> {
  const { process, log } = await startConnector(link, to);
  if (socket.destroyed) process.stdin.end();
  socket.once('close', (hadError) => {
    process.stdin.end();
    process.stdout.resume();
    if (hadError) process.stop();
  });
  socket.pipe(process.stdin);
  process.stdout.pipe(socket, { end: false });
  const drained = new Promise((ended) => process.stdout.once('end', ended).once('close', ended));
  const [status] = await Promise.all([process.exited, drained]);
  if (status !== 0 && socket.bytesWritten === 0) throw new Error(log() || 'Connection refused');
  if (status === LINK_LOST) resetSocket(socket);
  else socket.unpipe().resume().end();
}

/** An SSH server that has no session to spare refuses the command, which then waits for its turn. */
async function startConnector(link: Link, { host, port }: Destination): Promise<ReportingProcess> {
  const script = { text: connectScript, variables: { host: host ?? '', port: String(port) } };
  const deadline = performance.now() + CONNECT_LIMIT_MS;
  for (;;) {
    const started = await startReporting(link, script);
    const failure = (): Error => {
      started.process.stop();
      return new Error(started.log() || 'the workspace does not answer');
    };
    if ('ready' in (await withDeadline(started.reports, CONNECT_LIMIT_MS, failure))) return started;
    if (performance.now() > deadline) throw failure();
    await sleep(RETRY_MS, undefined, { ref: false });
  }
}
