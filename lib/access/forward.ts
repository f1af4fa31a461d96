import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Holder } from '../control/holders.ts';
import { caller, newJobEnd } from '../system/caller.ts';
import { announce, warn } from '../system/dialog.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import {
  type ForwardReport,
  OWN_PORTS,
  type PortHolder,
  type PortMethods,
  type PortOwner,
  type PortsReport,
  type PortSource,
} from './port-holders.ts';
import { freePortNear, listenOnLoopback, type PortListener } from './port-listener.ts';
import { describeDestination, isSameDestination, substitutesFor } from './port-request.ts';
import type { Destination } from './tunnel.ts';

const ANSWER_LIMIT_MS = 3000;
/** A process that is killed closes its connection to us and its listeners in no fixed order. */
const AFTER_DEATH_MS = 100;

type Carry = (socket: Socket, to: Destination, onRefused: (reason: string) => void) => void;
type Held = { holder: PortHolder; owner: PortOwner; forward: ForwardReport };

/** The forwards of all our sessions. Other processes are asked once, and only if that is needed. */
export class Neighbours {
  #elsewhere: Promise<Held[]> | undefined;

  /** The forward that listens on this port. */
  async on(hostPort: number): Promise<Held | undefined> {
    // A session of this process may be half-way through taking the port.
    await nextTurn();
    const isIt = ({ forward }: Held): boolean => forward.isListening && forward.hostPort === hostPort;
    const own = (await heldBy([OWN_PORTS])).find(isIt);
    return own ?? (await this.all()).find(isIt);
  }

  async all(): Promise<Held[]> {
    const elsewhere = await (this.#elsewhere ??= heldBy(Holder.others<PortMethods>()));
    return [...(await heldBy([OWN_PORTS])), ...elsewhere];
  }
}

async function heldBy(holders: PortHolder[]): Promise<Held[]> {
  const reportsOf = (holder: PortHolder): Promise<PortsReport[] | undefined> =>
    holder.askWithin(ANSWER_LIMIT_MS, (methods) => methods.listPorts()).catch(() => undefined);
  const lists = holders.map(async (holder) =>
    ((await reportsOf(holder)) ?? []).flatMap((owner) => owner.forwards.map((forward) => ({ holder, owner, forward }))),
  );
  return (await Promise.all(lists)).flat();
}

/**
 * One session's wish that a port of the host lead into its workspace. If another session of the workspace has that
 * very forward, the two share it: this one waits, and listens once the other has let go.
 */
export class Forward {
  readonly to: Destination;
  readonly source: PortSource;
  /** Undefined while it has none. */
  hostPort: number | undefined;

  readonly #network: string;
  readonly #carry: Carry;
  readonly #closing = newJobEnd();
  #listener: PortListener | undefined;
  #hasWarned = false;

  constructor({ host, port }: Destination, source: PortSource, { network }: PortOwner, carry: Carry) {
    this.to = { host, port };
    this.source = source;
    this.#network = network;
    this.#carry = carry;
  }

  /** Says where the forward is. */
  get news(): string {
    const [where, what] = [`localhost:${this.hostPort}`, describeDestination(this.to)];
    const hasMoved = this.source === 'forwardPorts' && this.hostPort !== this.to.port;
    return hasMoved
      ? `Port ${this.to.port} is taken on the host, so ${what} is at ${where}.`
      : `${where} leads to ${what}.`;
  }

  report(): ForwardReport[] {
    const { hostPort, to, source } = this;
    return hostPort === undefined ? [] : [{ hostPort, ...to, source, isListening: this.#listener !== undefined }];
  }

  /** Takes or shares this port. Gives the reason if it can do neither. */
  async take(hostPort: number, neighbours: Neighbours): Promise<Error | undefined> {
    if (this.#closing.signal.aborted) return undefined;
    try {
      this.#listener = await listenOnLoopback(hostPort, (socket) => this.#accept(socket));
    } catch (error) {
      const held = hasCode(error, 'EADDRINUSE') ? await neighbours.on(hostPort) : undefined;
      if (held?.owner.network !== this.#network || !isSameDestination(held.forward, this.to)) return error as Error;
      void this.#takeOver(hostPort, held.holder);
    }
    this.hostPort = hostPort;
    if (this.#closing.signal.aborted) this.close();
    return undefined;
  }

  /** For a port that the user has named, which is never exchanged for another. */
  async takeExactly(hostPort: number): Promise<void> {
    const neighbours = new Neighbours();
    const cause = await this.take(hostPort, neighbours);
    if (!cause) return;
    const held = await neighbours.on(hostPort);
    const use = held ? `: it leads to ${describeDestination(held.forward)} ${held.owner.name}` : '';
    const problem = hasCode(cause, 'EADDRINUSE') ? `is in use${use}` : `cannot be used (${messageOf(cause)})`;
    const other = `${(await freePortNear(hostPort, [hostPort])) ?? 'PORT'}:${this.to.port}`;
    const fix = `Free it, or choose another: ${this.source === '--port' ? '-p' : 'ports add'} ${other}.`;
    throw new Failure('port-taken', `Port ${hostPort} on the host ${problem}.`, { fix, cause });
  }

  /** Takes the first substitute for its own port that can be had. */
  async move(neighbours: Neighbours): Promise<void> {
    const { port } = this.to;
    for (const hostPort of substitutesFor(port)) if (!(await this.take(hostPort, neighbours))) return;
    warn(`Port ${port} and those after it are taken on the host. Choose one with -p PORT:${port}.`);
  }

  /** Settles once it no longer listens. The wait ends with its caller, or a long session would collect listeners. */
  async untilReleased(): Promise<void> {
    if (this.#listener) await once(this.#closing.signal, 'abort', { signal: caller().job.ended });
  }

  close(): void {
    this.#listener?.close();
    this.#listener = this.hostPort = undefined;
    this.#closing.abort();
  }

  #accept(socket: Socket): void {
    this.#carry(socket, this.to, (reason) => {
      // A server that has not started yet is nothing to report: the client says so itself.
      if (this.#hasWarned || /connection refused/i.test(reason)) return;
      this.#hasWarned = true;
      warn(`Cannot reach ${describeDestination(this.to)}: ${reason}`);
    });
  }

  async #takeOver(hostPort: number, holder: PortHolder): Promise<void> {
    const waiting = holder.ask((methods) => methods.untilPortReleased(hostPort).then(() => true), this.#closing.signal);
    if (!(await waiting.catch(() => false))) await sleep(AFTER_DEATH_MS, undefined, { ref: false });
    const neighbours = new Neighbours();
    if (!(await this.take(hostPort, neighbours))) return;
    this.hostPort = undefined;
    warn(`localhost:${hostPort} no longer leads to ${describeDestination(this.to)}: something else has taken it.`);
    if (this.source === 'forwardPorts') await this.move(neighbours);
    if (this.hostPort !== undefined) announce(this.news);
  }
}
