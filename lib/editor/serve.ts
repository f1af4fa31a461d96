import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { REQUEST_LIMIT_BYTES } from '../codex/send.ts';
import { errorReply, type Message, parseMessage, RpcError } from '../codex/rpc.ts';
import { MESSAGE_LIMIT_BYTES } from '../http/web-sockets.ts';
import type { SessionSpec } from '../session/spec.ts';
import { Failure } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import { ifPossible } from '../system/if-possible.ts';
import { partSplitter } from '../system/lines.ts';
import { EditorClient } from './client.ts';
import type { EditorContext } from './project.ts';
import { Router } from './router.ts';

/** The output crosses the service's socket in pieces, which must stay below that socket's limit. */
const PIECE_BYTES = 2 ** 20;
/** A script may close its end as soon as it has sent its requests. */
const LAST_ANSWERS_MS = 5000;
const PARSE_ERROR = -32700;

/** The two ends of an editor's stdio. */
export interface EditorStreams {
  /** Undefined stands for the end, in both directions. */
  write(text: string | undefined): void;
  read(): Promise<string | undefined>;
}

/** Serves Codex's app-server protocol, as a line of JSON for each message, until `context.cleanup` runs. */
export function serveEditor(spec: SessionSpec, context: EditorContext): EditorStreams {
  const output = new PassThrough({ encoding: 'utf8' });
  const pieces = output.on('error', () => undefined).iterator() as AsyncIterator<string, undefined>;
  const answering = new Set<Promise<unknown>>();
  let editor: { client: EditorClient; router: Router } | undefined;

  function send(message: Message | { id: null; error: Message['error'] }): void {
    if (!output.writable) return;
    const line = Buffer.from(`${JSON.stringify(message)}\n`);
    for (let at = 0; at < line.length; at += PIECE_BYTES) output.write(line.subarray(at, at + PIECE_BYTES));
    if (output.writableLength > MESSAGE_LIMIT_BYTES)
      output.destroy(new Failure('too-much-output', 'The editor has stopped reading.', { fix: 'Restart it.' }));
  }

  async function serve(method: string, params: Fields): Promise<Fields> {
    if (method !== 'initialize')
      return editor?.router.serve(method, params) ?? Promise.reject(new RpcError('Not initialized'));
    if (editor) throw new RpcError('Already initialized');
    const client = new EditorClient(params, send);
    const router = new Router(spec, context, client);
    editor = { client, router };
    context.cleanup.add(() => client.close());
    const lobby = await router.lobby.connect().catch((error: unknown) => {
      editor = undefined;
      throw error;
    });
    return lobby.greeting;
  }

  function receive(line: Buffer): void {
    const message = parseMessage(line);
    const { id, method, params = {} } = message;
    if (id === undefined) {
      if (method === undefined && line.toString().trim()) refuseLine('The line is not a JSON-RPC message.');
    } else if (method === undefined) ifPossible(() => editor?.client.settle(message));
    else {
      const answer = serve(method, params)
        .then((result) => send({ id, result }))
        .catch((error: unknown) => send(errorReply(id, error)))
        .finally(() => answering.delete(answer));
      answering.add(answer);
    }
  }

  function refuseLine(message: string): void {
    send({ id: null, error: { code: PARSE_ERROR, message } });
  }

  let isTooLong = false;
  const split = partSplitter(REQUEST_LIMIT_BYTES, (part, isLast) => {
    if (isLast && isTooLong)
      refuseLine(`The line is longer than ${REQUEST_LIMIT_BYTES / 2 ** 20} MiB. Send less at a time.`);
    else if (isLast) receive(part);
    isTooLong = !isLast;
  });
  async function end(): Promise<void> {
    split(Buffer.from('\n'));
    await Promise.race([Promise.all(answering), sleep(LAST_ANSWERS_MS, undefined, { ref: false })]);
    output.end();
  }
  return {
    write: (text) => (text === undefined ? void end() : split(Buffer.from(text))),
    read: async () => (await pieces.next()).value,
  };
}
