import { EventEmitter, once, setMaxListeners } from 'node:events';
import { pathToFileURL } from 'node:url';
import {
  type ExecGreeting,
  parseExecGreeting,
  parseExecMessage,
  parseProcessEvent,
  type ProcessEvent,
} from '../../codex/exec-protocol.ts';
import { type Message, Requests, RpcError } from '../../codex/rpc.ts';
import type { Link } from '../../link/link.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import type { Fields } from '../../system/fields.ts';
import type { WorkspacePath } from '../../system/paths.ts';
import type { Launched } from './launch.ts';
import { ResumableStream } from './resumable-stream.ts';
import { type PartReceiver, splitMessages } from './split-messages.ts';
import type { Ownership } from './strays.ts';

const GREETING_LIMIT_MS = 30_000;
const FAREWELL_LIMIT_MS = 2000;
const HEARTBEAT_MS = 2000;
/** Silence is counted in beats and not by the clock, which jumps when a laptop wakes. */
const SILENT_BEATS = 4;
const ACKNOWLEDGE_EVERY_BYTES = 8 * 2 ** 20;
const NEWLINE = Buffer.from('\n');

/** A `silent` exec-server still has its link, and a `detached` one has none. Requests wait in both states. */
type State = 'starting' | 'live' | 'silent' | 'detached' | 'closing' | 'ended';

interface Watcher {
  onEvent: (event: ProcessEvent) => void;
  onEnd: (failure: Failure) => void;
}

/** One exec-server process in the workspace, shared by Codex (through the relay) and by our own requests. */
export class ExecServer {
  readonly directory: WorkspacePath;
  readonly codex: string;
  readonly folder: WorkspacePath;
  readonly projectReport: string;
  readonly #ending = new AbortController();
  /** Aborts with the reason for its end. Unlike `ended`, a signal lets each of many runs stop listening. */
  readonly endSignal = this.#ending.signal;
  /** Settles with the same reason. */
  readonly ended = once(this.endSignal, 'abort').then(() => this.endSignal.reason as Failure);
  greeting: ExecGreeting = {};

  readonly #launched: Launched;
  readonly #ownership: Ownership | undefined;
  readonly #stream: ResumableStream;
  readonly #requests: Requests;
  readonly #watchers = new Map<string, Watcher>();
  readonly #changes = new EventEmitter();
  readonly #heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
  #state: State = 'starting';
  #relay: PartReceiver | undefined;
  #silentBeats = 0;
  #acknowledgement = { received: 0, isAnswered: true };
  #count = 0;

  static async greet(launched: Launched, ownership?: Ownership): Promise<ExecServer> {
    const server = new ExecServer(launched, ownership);
    const greeting = server.#requests.answerTo(launched.greeting.id).then(parseExecGreeting);
    const late = (): Failure => server.#failure('does not answer');
    server.greeting = await withDeadline(greeting, GREETING_LIMIT_MS, late).catch((error: unknown) => {
      throw server.end(error instanceof Failure ? error : server.#fault(error));
    });
    server.send({ method: 'initialized', params: {} });
    server.#move(['starting'], 'live');
    return server;
  }

  private constructor(launched: Launched, ownership: Ownership | undefined) {
    this.#launched = launched;
    this.#ownership = ownership;
    this.directory = launched.directory;
    this.codex = launched.codex;
    this.folder = launched.folder;
    this.projectReport = launched.projectReport;
    this.#requests = new Requests((message) => this.send(message), launched.tag);
    setMaxListeners(0, this.endSignal);
    const split = splitMessages(
      launched.tag,
      (line) => this.#receiveTagged(line),
      (part, isLast) => this.#passOn(part, isLast),
    );
    this.#stream = new ResumableStream(launched, {
      attached: () => this.#move(['detached'], 'live'),
      detached: () => {
        if (this.#state === 'starting' || this.#state === 'closing') this.end(this.#failure('has ended'));
        else this.#move(['live', 'silent'], 'detached');
      },
      data: (chunk) => this.#receive(chunk, split),
    });
  }

  get isReachable(): boolean {
    return this.#state === 'live';
  }

  /** An exec-server that is closing counts as ended, since it takes no more requests. */
  get isEnded(): boolean {
    return this.#state === 'closing' || this.#state === 'ended';
  }

  /** Settles when exec-server needs another link, or has ended. */
  async untilUnreachable(): Promise<void> {
    while (this.#state === 'live' || this.#state === 'closing') await once(this.#changes, 'change');
  }

  call(method: string, params?: Fields): Promise<Fields> {
    return this.#requests.call(method, params);
  }

  /** A buffer is one message that is in JSON already, on one line. */
  send(message: Message | Buffer): void {
    if (this.isEnded) return;
    if (!Buffer.isBuffer(message)) return this.#stream.write(Buffer.from(`${JSON.stringify(message)}\n`));
    this.#stream.write(message);
    this.#stream.write(NEWLINE);
  }

  /** Gives `relay` every message that is not for us, unparsed. Two of Codex's connections would confuse their ids. */
  relayTo(relay: PartReceiver): void {
    if (this.#relay) throw new RpcError('Another connection has this exec-server.');
    this.#relay = relay;
  }

  /** Gives an id for a process of our own, whose events go to `watcher` and not to Codex. */
  watchProcess(until: AbortSignal, watcher: Watcher): string {
    const processId = this.#newId('process');
    this.#watchers.set(processId, watcher);
    until.addEventListener('abort', () => this.#watchers.delete(processId));
    return processId;
  }

  /** Holds back all of exec-server's output, and with that its commands. */
  setPaused(isPaused: boolean): void {
    if (!this.isEnded) this.#stream.setPaused(isPaused);
  }

  /** Goes on over another link. False if exec-server is gone. */
  async reattach(link: Link, signal: AbortSignal): Promise<boolean> {
    const ping = (): string => {
      const id = this.#newId('marker');
      this.send({ id, method: 'environment/status', params: {} });
      return id;
    };
    return !this.isEnded && (await this.#stream.reattach(link, ping, signal)) && !this.isEnded;
  }

  /** Gives exec-server up: every request fails with `failure`. */
  end(failure: Failure, { isIdle = false } = {}): Failure {
    if (this.#state === 'ended') return failure;
    this.#move([this.#state], 'ended');
    clearInterval(this.#heartbeat);
    this.#ownership?.abandon({ isIdle });
    this.#stream.detach();
    this.#requests.end(failure);
    for (const { onEnd } of this.#watchers.values()) onEnd(failure);
    this.#ending.abort(failure);
    return failure;
  }

  /** Tells the workspace not to wait for us, so that it stops exec-server and its commands at once. */
  async close(): Promise<void> {
    if (this.#state === 'closing') return void (await this.ended);
    const closed = this.#failure('was closed');
    if (this.#state === 'live') {
      this.setPaused(false);
      const farewell = this.call('fs/remove', { path: this.#fileUrl('wanted'), force: true });
      this.#move(['live'], 'closing');
      await withDeadline(farewell, FAREWELL_LIMIT_MS, () => closed).then(
        () => this.#ownership?.release(),
        () => undefined,
      );
    }
    this.end(closed);
  }

  #move(from: State[], to: State): void {
    if (!from.includes(this.#state)) return;
    this.#state = to;
    this.#silentBeats = 0;
    this.#changes.emit('change');
  }

  #beat(): void {
    if (this.#state !== 'live') return;
    this.#acknowledge();
    if (!this.#stream.isPaused && ++this.#silentBeats >= SILENT_BEATS) this.#move(['live'], 'silent');
  }

  /** Lets both sides drop what they keep for a reconnection: the workspace its log, and we our requests. */
  #acknowledge(): void {
    if (!this.#acknowledgement.isAnswered) return;
    const { sent, received } = this.#stream;
    this.#acknowledgement = { received, isAnswered: false };
    // Any answer, even an error, shows that all before the request has arrived.
    const answered = (): void => {
      this.#acknowledgement.isAnswered = true;
      this.#stream.confirm(sent);
    };
    const dataBase64 = btoa(`${received}\n`);
    this.call('fs/writeFile', { path: this.#fileUrl('received'), dataBase64 }).then(answered, answered);
  }

  /** All of exec-server's output enters here, so whatever it makes us throw ends this exec-server and nothing else. */
  #receive(chunk: Buffer, split: (chunk: Buffer) => void): void {
    if (this.#state === 'ended') return;
    this.#silentBeats = 0;
    this.#move(['silent'], 'live');
    if (this.#stream.received - this.#acknowledgement.received > ACKNOWLEDGE_EVERY_BYTES) this.#acknowledge();
    try {
      split(chunk);
    } catch (error) {
      this.end(this.#fault(error));
    }
  }

  #receiveTagged(line: Buffer): void {
    const message = parseExecMessage(line);
    if (this.#requests.settle(message)) return;
    const owner = message.id ?? message.params?.processId;
    // The tag is also in the name of exec-server's folder, which a message for Codex may hold.
    if (typeof owner !== 'string' || !owner.startsWith(this.#launched.tag)) return this.#passOn(line, true);
    const event = parseProcessEvent(message);
    if (event) this.#watchers.get(owner)?.onEvent(event);
  }

  #passOn(part: Buffer, isLast: boolean): void {
    if (!this.isEnded) this.#relay?.(part, isLast);
  }

  #newId(kind: string): string {
    return `${this.#launched.tag}-${kind}-${++this.#count}`;
  }

  #fileUrl(name: string): string {
    return pathToFileURL(`${this.folder}/${name}`).href;
  }

  #fault(cause: unknown): Failure {
    return this.#failure(`broke its protocol: ${messageOf(cause)}`, cause);
  }

  #failure(problem: string, cause?: unknown): Failure {
    const message = `Codex's exec-server in the workspace ${problem}. ${this.#launched.log()}`.trim();
    const fix = 'Check that the workspace is still running, then try again.';
    return new Failure('exec-server', message, { fix, cause });
  }
}
