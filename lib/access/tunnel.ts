import { AsyncResource } from 'node:async_hooks';
import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import tunnelScript from '../../remote-scripts/tunnel.sh';
import type { Link, Script } from '../link/link.ts';
import { startReporting } from '../link/reports.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure, messageOf } from '../system/errors.ts';
import type { Process } from '../system/processes.ts';
import { socketPair } from './socket-pair.ts';

// A frame is its kind (1 byte), a stream's id (4), the body's length (4) and the body. Our ids are odd.
const HEADER_BYTES = 9;
const KINDS = { open: 'o', data: 'd', room: 'r', end: 'e', abort: 'x', ping: 'p', query: 'q' } as const;
/** How much of a stream may be on its way, so that a slow reader holds up no other stream and fills no memory. */
const WINDOW_BYTES = 2 ** 20;
/** A DNS query's frame begins with the address of the program that asked. */
const ASKER_BYTES = 16;
/** A workspace that sends frames and reads no answers must not fill our memory. */
const MOST_UNSENT_FRAMES = 100_000;
const PING_MS = 10_000;
const SILENCE_SECONDS = 35;
export const CONNECT_LIMIT_MS = 30_000;

export interface Destination {
  /** A name that the workspace resolves. Undefined: the workspace's own loopback. */
  host?: string;
  port: number;
}

/** What the workspace may connect to on the host. */
export interface Inbound {
  /** Sets `agent_socket` or `listeners` for the tunnel's script. */
  script: Script;
  /** Gives what takes the connection, or undefined to refuse it. */
  accept(destination: Buffer): ((connection: Duplex) => void) | undefined;
  resolve?(query: Buffer): Promise<Buffer | undefined>;
}

interface Stream {
  socket: Duplex;
  room: number;
  onRefused?: (reason: string) => void;
}

/** Any number of connections over one command, which is all that an engine or a strict SSH server is sure to allow. */
export class Tunnel {
  readonly ended: Promise<void>;
  readonly #process: Process;
  readonly #inbound: Inbound | undefined;
  readonly #streams = new Map<number, Stream>();
  #unsentFrames = 0;
  #lastId = -1;
  #isEnded = false;

  /** Undefined if the workspace has no Perl. */
  static async open(link: Link, inbound?: Inbound): Promise<Tunnel | undefined> {
    const { process, reports, log } = await startReporting(link, {
      text: `${inbound?.script.text ?? ''}\n${tunnelScript}`,
      variables: {
        window: String(WINDOW_BYTES),
        silence_seconds: String(SILENCE_SECONDS),
        agent_socket: '',
        listeners: '',
        ...inbound?.script.variables,
      },
    });
    const failure = (): Failure => {
      process.stop();
      const fix = 'Check that the workspace is running, then try again.';
      return new Failure('no-tunnel', `Cannot start forwarding in the workspace. ${log()}`.trim(), { fix });
    };
    const said = await withDeadline(reports, CONNECT_LIMIT_MS, failure);
    if ('no-perl' in said) return undefined;
    if (!('ready' in said)) throw failure();
    return new Tunnel(process, inbound);
  }

  private constructor(process: Process, inbound: Inbound | undefined) {
    this.#process = process;
    this.#inbound = inbound;
    const pings = setInterval(() => this.#send('ping', 0), PING_MS).unref();
    this.ended = new Promise((ended) => process.stdout.once('end', ended).once('close', ended)).then(() => {
      clearInterval(pings);
      this.close();
    });
    let unread: Buffer = Buffer.alloc(0);
    const onData = (chunk: Buffer): void => {
      // All of the workspace's frames enter here, so whatever they make us throw ends this tunnel and nothing else.
      try {
        if (!this.#isEnded) unread = this.#readFrames(unread.length > 0 ? Buffer.concat([unread, chunk]) : chunk);
      } catch (cause) {
        const message = `The tunnel broke its protocol: ${messageOf(cause)}.`;
        this.close(new Failure('tunnel-fault', message, { fix: 'Connect again.', cause }));
      }
    };
    // Node gives an engine's stream no context, so the gate would not know its caller.
    process.stdout.resume().on('data', AsyncResource.bind(onData));
  }

  /** `socket` must allow half-open connections. */
  carry(socket: Socket, { host, port }: Destination, onRefused: (reason: string) => void): void {
    if (this.#isEnded || socket.destroyed) return void socket.destroy();
    const id = (this.#lastId += 2);
    this.#send('open', id, Buffer.from(`${port} ${host ?? '127.0.0.1 ::1'}`));
    this.#add(id, { socket, room: WINDOW_BYTES, onRefused });
  }

  close(failure?: Failure): void {
    this.#isEnded = true;
    this.#process.stdin.end();
    this.#process.stop();
    for (const { socket, onRefused } of this.#streams.values()) {
      if (failure) onRefused?.(failure.message);
      resetSocket(socket);
    }
  }

  #add(id: number, stream: Stream): void {
    const { socket } = stream;
    this.#streams.set(id, stream);
    socket.on('data', (bytes: Buffer) => {
      this.#send('data', id, bytes);
      if ((stream.room -= bytes.length) <= 0) socket.pause();
    });
    socket.on('end', () => this.#send('end', id));
    socket.on('close', (hadError?: boolean) => {
      this.#streams.delete(id);
      // After a clean end the workspace may still have some of our bytes to deliver.
      if (hadError || !socket.readableEnded || !socket.writableFinished) this.#send('abort', id);
    });
    socket.resume();
  }

  #send(kind: keyof typeof KINDS, id: number, body: Buffer = Buffer.alloc(0)): void {
    if (this.#isEnded) return;
    const header = Buffer.alloc(HEADER_BYTES, KINDS[kind]);
    header.writeUInt32BE(id, 1);
    header.writeUInt32BE(body.length, 5);
    this.#unsentFrames++;
    this.#process.stdin.write(Buffer.concat([header, body]), () => this.#unsentFrames--);
  }

  /** Returns what is left of an unfinished frame. Throws if the workspace breaks a limit. */
  #readFrames(bytes: Buffer): Buffer {
    while (bytes.length >= HEADER_BYTES && !this.#isEnded) {
      const end = HEADER_BYTES + bytes.readUInt32BE(5);
      if (end > WINDOW_BYTES) throw new RangeError('a frame is too large');
      if (this.#unsentFrames > MOST_UNSENT_FRAMES) throw new RangeError('it reads no answers');
      if (end > bytes.length) break;
      this.#receive(bytes.toString('latin1', 0, 1), bytes.readUInt32BE(1), bytes.subarray(HEADER_BYTES, end));
      bytes = bytes.subarray(end);
    }
    return bytes;
  }

  #receive(kind: string, id: number, body: Buffer): void {
    const stream = this.#streams.get(id);
    if (kind === KINDS.query) return this.#answer(body);
    if (!stream) return kind === KINDS.open ? this.#accept(id, body) : undefined;
    const { socket } = stream;
    if (kind === KINDS.data && body.length > 0 && socket.writableLength <= WINDOW_BYTES) {
      const count = Buffer.alloc(4);
      count.writeUInt32BE(body.length);
      socket.write(body, () => this.#send('room', id, count));
    } else if (kind === KINDS.room && body.length === 4 && stream.room + body.readUInt32BE() <= WINDOW_BYTES) {
      if ((stream.room += body.readUInt32BE()) > 0) socket.resume();
    } else if (kind === KINDS.end) {
      socket.end();
    } else if (kind === KINDS.abort) {
      if (body.length > 0) stream.onRefused?.(body.toString('utf8', 0, 200));
      resetSocket(socket);
    } else throw new RangeError('a frame is of an unknown kind, or does not fit its window');
  }

  #accept(id: number, destination: Buffer): void {
    const take = this.#inbound?.accept(destination);
    if (!take) return this.#send('abort', id);
    const [ours, theirs] = socketPair();
    this.#add(id, { socket: ours, room: WINDOW_BYTES });
    take(theirs);
  }

  #answer(body: Buffer): void {
    const asker = Buffer.from(body.subarray(0, ASKER_BYTES));
    void this.#inbound
      ?.resolve?.(body.subarray(ASKER_BYTES))
      .then((answer) => answer && this.#send('query', 0, Buffer.concat([asker, answer])));
  }
}

/** Resets a TCP connection, so that a client does not take half an answer for the whole. */
export function resetSocket(socket: Duplex): void {
  if (socket instanceof Socket && socket.remotePort && !socket.destroyed && !socket.writableEnded)
    socket.resetAndDestroy();
  else socket.destroy();
}
