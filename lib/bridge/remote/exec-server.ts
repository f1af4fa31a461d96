import { withDeadline } from '../../system/deadline.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import { lineSplitter } from '../../system/lines.ts';
import type { WorkspacePath } from '../../system/paths.ts';
import type { Launched } from './launch.ts';
import { type Fields, type Message, parseMessage, Requests } from '../rpc.ts';
import { MESSAGE_LIMIT_BYTES } from '../sockets.ts';

const GREETING_LIMIT_MS = 30_000;

/** One session with exec-server, shared by Codex (through the relay) and by our own requests. */
export class ExecServer {
  readonly directory: WorkspacePath;
  readonly codex: string;
  /** Why it ended, once it has. */
  readonly ended: Promise<Failure>;
  /** Its answer to `initialize`. */
  greeting: Fields = {};
  /** Receives, unparsed, every message that is not for us. */
  onForeignMessage: (line: Buffer) => void = () => undefined;

  readonly #launched: Launched;
  readonly #requests: Requests;
  readonly #watchers = new Map<string, (event: Message) => void>();
  #processCount = 0;

  static async greet(launched: Launched): Promise<ExecServer> {
    const server = new ExecServer(launched);
    server.greeting = await withDeadline(
      server.call('initialize', { clientName: 'codex-devpod' }),
      GREETING_LIMIT_MS,
      () => server.#failure('does not answer'),
    );
    server.send({ method: 'initialized', params: {} });
    return server;
  }

  private constructor(launched: Launched) {
    this.#launched = launched;
    this.directory = launched.directory;
    this.codex = launched.codex;
    this.#requests = new Requests((message) => this.send(message), launched.tag);
    const { stdout, exited } = launched.process;
    const split = lineSplitter(MESSAGE_LIMIT_BYTES, (line) => this.#receive(line));
    this.ended = new Promise((resolve) => {
      void exited.finally(() => resolve(this.#failure('has ended'))).catch(() => undefined);
      stdout.on('data', (chunk: Buffer) => {
        try {
          split(chunk);
        } catch (error) {
          resolve(this.#failure(`sent what we cannot read (${messageOf(error)})`));
          launched.process.stop();
        }
      });
    });
    stdout.resume();
    void this.ended.then((failure) => this.#requests.end(failure));
  }

  call<Result = Fields>(method: string, params?: Fields): Promise<Result> {
    return this.#requests.call(method, params);
  }

  send(message: Message): void {
    this.#launched.process.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** An id for a process of our own, whose events go to `watcher` and not to Codex. */
  watchProcess(watcher: (event: Message) => void): { processId: string; unwatch(): void } {
    const processId = `${this.#launched.tag}-process-${++this.#processCount}`;
    this.#watchers.set(processId, watcher);
    return { processId, unwatch: () => this.#watchers.delete(processId) };
  }

  pause(): void {
    this.#launched.process.stdout.pause();
  }

  resume(): void {
    this.#launched.process.stdout.resume();
  }

  /** At the end of its input exec-server stops its commands and exits. */
  close(): void {
    this.#launched.process.stdin.end();
  }

  #receive(line: Buffer): void {
    // Ids come first or last in a message, so bulk output is passed on without being searched or parsed.
    const { tag } = this.#launched;
    if (line.subarray(0, 120).includes(tag) || line.subarray(-120).includes(tag)) {
      const message = parseMessage(line);
      if (this.#requests.settle(message)) return;
      const processId = message.params?.processId;
      if (typeof processId === 'string' && processId.startsWith(tag)) return this.#watchers.get(processId)?.(message);
    }
    this.onForeignMessage(line);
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
