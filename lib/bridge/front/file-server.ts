import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';
import serveFiles from '../../../remote-scripts/serve-files.sh';
import type { ProcessEvent } from '../../codex/exec-protocol.ts';
import { type Message, parseMessage, Requests, RpcError } from '../../codex/rpc.ts';
import { withDeadline } from '../../system/deadline.ts';
import { messageOf } from '../../system/errors.ts';
import type { Fields } from '../../system/fields.ts';
import { partSplitter } from '../../system/lines.ts';
import { oneLine } from '../../system/printable.ts';
import { startParams } from '../remote/command.ts';
import type { ExecServer } from '../remote/exec-server.ts';
import type { Remote } from '../remote/remote.ts';

const ANSWER_LIMIT_MS = 120_000;
const LARGEST_MESSAGE_BYTES = 16 * 2 ** 20;
/** The app-server queues 128 requests. Past that, it refuses some and leaves others unanswered. */
const MOST_UNDER_WAY = 96;
const LOG_CHARACTERS = 500;
const GREETING = { clientInfo: { name: 'codex-devpod', version: '1' }, capabilities: { experimentalApi: true } };

/**
 * An app-server in the workspace, which gives Codex's own ranking, watching and diffs for the files there. It runs
 * under exec-server, so it outlasts a dropped link. Requests can be made at once, and reach it in order.
 */
export class FileServer {
  readonly #ending = new AbortController();
  readonly ended = this.#ending.signal;
  readonly #requests = new Requests((message) => this.#send(message));
  readonly #started: Promise<{ server: ExecServer; processId: string }>;
  readonly #split: (chunk: Buffer) => void;
  /** The requests that wait for room. `#unanswered` counts them too. */
  readonly #held: (() => void)[] = [];
  #unanswered = 0;
  #writing: Promise<unknown> = Promise.resolve();
  #unsent = '';
  #log = '';

  constructor(remote: Remote, onNotification: (message: Message) => void) {
    this.#split = partSplitter(LARGEST_MESSAGE_BYTES, (line, isWhole) => {
      if (!isWhole) this.stop(`its answer is larger than ${LARGEST_MESSAGE_BYTES / 2 ** 20} MiB`);
      if (this.ended.aborted) return;
      const message = parseMessage(line);
      if (!this.#requests.settle(message) && message.id === undefined) onNotification(message);
    });
    this.#started = this.#start(remote);
    this.call('initialize', GREETING).catch((error: unknown) => this.stop(messageOf(error)));
  }

  async call(method: string, params: Fields): Promise<Fields> {
    if (++this.#unanswered > MOST_UNDER_WAY) await new Promise<void>((resolve) => this.#held.push(resolve));
    // Only the end of the process stops a search or a git command that is stuck.
    const late = (): Error => this.stop(`it gave no answer within ${ANSWER_LIMIT_MS / 1000} seconds`);
    return withDeadline(this.#requests.call(method, params), ANSWER_LIMIT_MS, late).finally(() => {
      this.#unanswered--;
      this.#held.shift()?.();
    });
  }

  /** Ends the process, and fails every request with the error that it returns. */
  stop(reason: string): Error {
    const error = new RpcError(`Codex could not look at the workspace's files: ${reason}`, -32603);
    this.#requests.end(error);
    this.#ending.abort();
    return error;
  }

  async #start(remote: Remote): Promise<{ server: ExecServer; processId: string }> {
    const server = await remote.liveServer();
    this.ended.throwIfAborted();
    const home = `${server.folder}/files-${randomUUID()}`;
    const processId = server.watchProcess(this.ended, {
      onEvent: (event) => this.#receive(event),
      onEnd: (failure) => this.stop(failure.message),
    });
    const command = { argv: ['/bin/sh', '-c', serveFiles, 'sh', server.codex, home], cwd: server.folder };
    const starting = server.call('process/start', { processId, ...startParams(command, server), pipeStdin: true });
    const cleanUp = async (): Promise<void> => {
      await starting;
      await server.call('process/terminate', { processId });
      await server.call('fs/remove', { path: pathToFileURL(home).href, recursive: true, force: true });
    };
    // Whatever this leaves goes with exec-server's folder.
    this.ended.addEventListener('abort', () => void cleanUp().catch(() => undefined));
    await starting;
    return { server, processId };
  }

  /** exec-server runs requests side by side, so one write is under way at a time, with all that has piled up. */
  #send(message: Message): void {
    const isWriteDue = this.#unsent !== '';
    this.#unsent += `${JSON.stringify(message)}\n`;
    if (isWriteDue) return;
    this.#writing = this.#writing.then(() => this.#write()).catch((error: unknown) => this.stop(messageOf(error)));
  }

  async #write(): Promise<void> {
    const { server, processId } = await this.#started;
    const chunk = Buffer.from(this.#unsent).toString('base64');
    this.#unsent = '';
    if (!this.ended.aborted) await server.call('process/write', { processId, chunk, writeId: randomUUID() });
  }

  #receive(event: ProcessEvent): void {
    if (event.type === 'closed') this.stop(`its process there has ended. ${oneLine(this.#log)}`.trim());
    if (event.type !== 'output') return;
    if (event.stream === 'stdout') this.#split(event.bytes);
    else this.#log = (this.#log + event.bytes.toString()).slice(-LOG_CHARACTERS);
  }
}
