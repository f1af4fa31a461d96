import { pathToFileURL } from 'node:url';
import { type Message, parseMessage, Requests } from '../../codex/rpc.ts';
import { MESSAGE_LIMIT_BYTES } from '../../http/web-sockets.ts';
import type { Link } from '../../link/link.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import type { Fields } from '../../system/fields.ts';
import { partSplitter } from '../../system/lines.ts';
import type { WorkspacePath } from '../../system/paths.ts';
import type { Launched } from './launch.ts';
import { SessionStream } from './session-stream.ts';

const GREETING_LIMIT_MS = 30_000;
const FAREWELL_LIMIT_MS = 2000;
const HEARTBEAT_MS = 2000;
/** Counted in beats and not by the clock, which jumps when a laptop wakes. */
const SILENT_BEATS = 4;
const ACKNOWLEDGE_EVERY_BYTES = 8 * 2 ** 20;
const PART_BYTES = 256 * 1024;
const NEWLINE = Buffer.from('\n');

interface Watcher {
  onEvent: (event: Message) => void;
  /** The session has ended. */
  onEnd: (failure: Failure) => void;
}

/** One session with exec-server, shared by Codex (through the relay) and by our own requests. */
export class ExecServer {
  readonly directory: WorkspacePath;
  /** Codex's executable there. */
  readonly codex: string;
  /** A private folder there, which is removed with the session. */
  readonly folder: WorkspacePath;
  /** Why it ended, once it has. */
  readonly ended: Promise<Failure>;
  isEnded = false;
  /** Its answer to `initialize`. */
  greeting: Fields = {};
  /** Receives, unparsed, every message that is not for us: a large one in parts. */
  onForeignMessage: (part: Buffer, isLast: boolean) => void = () => undefined;
  /** Called when its link closes, and at each beat while that is silent. */
  onUnreachable: () => void = () => this.end(this.#failure('has ended'));

  readonly #launched: Launched;
  readonly #stream: SessionStream;
  readonly #requests: Requests;
  readonly #watchers = new Map<string, Watcher>();
  #resolveEnded: (failure: Failure) => void = () => undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #silentBeats = 0;
  #isMidMessage = false;
  #ownParts: Buffer[] | undefined;
  #acknowledged = 0;
  #isAcknowledging = false;
  #count = 0;

  static async greet(launched: Launched): Promise<ExecServer> {
    const server = new ExecServer(launched);
    const greeting = server.#requests.answerTo(launched.greeting.id);
    server.greeting = await withDeadline(greeting, GREETING_LIMIT_MS, () =>
      server.end(server.#failure('does not answer')),
    );
    server.send({ method: 'initialized', params: {} });
    server.#startHeartbeat();
    return server;
  }

  private constructor(launched: Launched) {
    this.#launched = launched;
    ({ directory: this.directory, codex: this.codex, folder: this.folder } = launched);
    this.#requests = new Requests((message) => this.send(message), launched.tag);
    this.ended = new Promise((resolve) => (this.#resolveEnded = resolve));
    const split = partSplitter(PART_BYTES, (part, isLast) => this.#receive(part, isLast));
    this.#stream = new SessionStream(launched, {
      detached: () => this.onUnreachable(),
      data: (chunk) => {
        this.#silentBeats = 0;
        if (this.#stream.received - this.#acknowledged > ACKNOWLEDGE_EVERY_BYTES) this.#acknowledge();
        split(chunk);
      },
    });
  }

  get projectReport(): string {
    return this.#launched.projectReport;
  }

  get isReachable(): boolean {
    return this.#stream.isAttached && this.#silentBeats < SILENT_BEATS;
  }

  call<Result = Fields>(method: string, params?: Fields): Promise<Result> {
    return this.#requests.call(method, params);
  }

  /** A buffer is one message that is in JSON already, on one line. */
  send(message: Message | Buffer): void {
    if (this.isEnded) return;
    if (!Buffer.isBuffer(message)) return this.#stream.write(Buffer.from(`${JSON.stringify(message)}\n`));
    this.#stream.write(message);
    this.#stream.write(NEWLINE);
  }

  /** An id for a process of our own. Until `until`, its events go to `onEvent` and not to Codex. */
  watchProcess(until: AbortSignal, onEnd: Watcher['onEnd'], onEvent: Watcher['onEvent']): string {
    const processId = `${this.#launched.tag}-process-${++this.#count}`;
    this.#watchers.set(processId, { onEvent, onEnd });
    until.addEventListener('abort', () => this.#watchers.delete(processId));
    return processId;
  }

  /** Holds back all of its output, and with that its commands. */
  setPaused(isPaused: boolean): void {
    this.#stream.setPaused(isPaused);
  }

  /** Goes on over another link. False if the session is gone. */
  async reattach(link: Link, signal: AbortSignal): Promise<boolean> {
    const ping = (): string => {
      const id = `${this.#launched.tag}-marker-${++this.#count}`;
      this.send({ id, method: 'environment/status', params: {} });
      return id;
    };
    this.#silentBeats = 0;
    return !this.isEnded && this.#stream.reattach(link, ping, signal);
  }

  /** Gives the session up: every request fails with `failure`. */
  end(failure: Failure): Failure {
    this.isEnded = true;
    clearInterval(this.#heartbeat);
    this.#stream.detach();
    this.#requests.end(failure);
    for (const { onEnd } of this.#watchers.values()) onEnd(failure);
    this.#resolveEnded(failure);
    return failure;
  }

  /** Tells the workspace not to wait for us, so that it stops exec-server and its commands at once. */
  async close(): Promise<void> {
    const closed = this.#failure('was closed');
    if (this.isReachable) {
      this.onForeignMessage = this.onUnreachable = () => undefined;
      this.setPaused(false);
      const farewell = this.call('fs/remove', { path: this.#fileUrl('wanted'), force: true });
      await withDeadline(farewell, FAREWELL_LIMIT_MS, () => closed).catch(() => undefined);
    }
    this.end(closed);
  }

  #startHeartbeat(): void {
    this.#heartbeat = setInterval(() => {
      if (!this.#stream.isPaused && ++this.#silentBeats >= SILENT_BEATS) this.onUnreachable();
      this.#acknowledge();
    }, HEARTBEAT_MS).unref();
  }

  /** Lets both sides drop what they keep for a reconnection: the workspace its log, and we our requests. */
  #acknowledge(): void {
    if (this.#isAcknowledging) return;
    this.#isAcknowledging = true;
    const { sent, received } = this.#stream;
    this.#acknowledged = received;
    // Any answer, even an error, shows that all before the request has arrived.
    const answered = (): void => {
      this.#isAcknowledging = false;
      this.#stream.confirm(sent);
    };
    const dataBase64 = btoa(`${received}\n`);
    this.call('fs/writeFile', { path: this.#fileUrl('received'), dataBase64 }).then(answered, answered);
  }

  #fileUrl(name: string): string {
    return pathToFileURL(`${this.folder}/${name}`).href;
  }

  #receive(part: Buffer, isLast: boolean): void {
    // Ids come first or last in a message, so bulk output is passed on without being searched or parsed.
    const { tag } = this.#launched;
    const isOurs = (): boolean => part.subarray(0, 120).includes(tag) || part.subarray(-120).includes(tag);
    if (!this.#isMidMessage) this.#ownParts = isOurs() ? [] : undefined;
    this.#isMidMessage = !isLast;
    if (!this.#ownParts) return this.onForeignMessage(part, isLast);
    if (this.#ownParts.push(part) * PART_BYTES > MESSAGE_LIMIT_BYTES)
      this.end(this.#failure('sent too large a message'));
    else if (isLast) this.#receiveOwn(Buffer.concat(this.#ownParts.splice(0)));
  }

  #receiveOwn(line: Buffer): void {
    const message = parseMessage(line);
    const owner = String(message.id ?? message.params?.processId);
    if (this.#requests.settle(message)) return;
    if (owner.startsWith(this.#launched.tag)) this.#watchers.get(owner)?.onEvent(message);
    else this.onForeignMessage(line, true);
  }

  #failure(problem: string): Failure {
    return new Failure(
      'exec-server',
      `Codex's exec-server in the workspace ${problem}. ${this.#launched.log()}`.trim(),
      {
        fix: 'Check that the workspace is still running, then try again.',
      },
    );
  }
}
