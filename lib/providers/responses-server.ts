import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { stringify } from 'smol-toml';
import type { Provider } from '../bridge/bridge.ts';
import { EventStream } from '../http/event-stream.ts';
import { serveOnLoopback } from '../http/loopback.ts';
import { messageOf } from '../system/errors.ts';
import { type Fields, fieldsOf, parseObject } from '../system/fields.ts';
import { ResponseWriter } from './response-writer.ts';

const TOKEN_VARIABLE = 'CODEX_DEVPOD_MODEL_TOKEN';

type Values = Record<string, string | number | boolean>;

interface ProviderSettings {
  id: string;
  /** The provider's entry in Codex's `model_providers`. */
  entry: Values;
  /** More of Codex's settings, by dotted name. */
  settings: Values;
}

export interface ResponsesRequest {
  body: Fields;
  headers: IncomingHttpHeaders;
  /** What Codex says about the turn, such as its `thread_id`. */
  turn: Fields;
  /** Aborts when Codex hangs up. */
  signal: AbortSignal;
}

export interface ServedProvider extends Provider {
  close(): void;
}

type Handler = (request: ResponsesRequest, outgoing: ServerResponse) => Promise<void>;

/** Serves the Responses API on loopback, and gives the provider that points Codex at it. */
export async function serveResponses(
  { id, entry, settings }: ProviderSettings,
  handle: Handler,
): Promise<ServedProvider> {
  const { address, token, close } = await serveOnLoopback({
    request(incoming, outgoing) {
      const { method, url, headers } = incoming;
      if (method !== 'POST' || url !== '/responses') return void outgoing.writeHead(404).end();
      const hangUp = new AbortController();
      outgoing.once('close', () => hangUp.abort());
      const turn = parseObject(String(headers['x-codex-turn-metadata'])) ?? {};
      json(incoming)
        .then((body) => handle({ body: fieldsOf(body), headers, turn, signal: hangUp.signal }, outgoing))
        .catch((error: unknown) => {
          if (outgoing.headersSent) outgoing.destroy();
          else outgoing.writeHead(502).end(JSON.stringify({ error: { message: messageOf(error) } }));
        });
    },
  });
  const table = assignments({
    base_url: `http://${address}`,
    wire_api: 'responses',
    env_key: TOKEN_VARIABLE,
    ...entry,
  });
  const all = [`model_providers.${id}={${table.join(', ')}}`, ...assignments({ model_provider: id, ...settings })];
  return { id, configArgs: all.flatMap((setting) => ['-c', setting]), env: { [TOKEN_VARIABLE]: token }, close };
}

/** The handler for a model that writes its own response, and ends it with `complete` or `fail`. */
export function writingEvents(respond: (request: ResponsesRequest, writer: ResponseWriter) => unknown): Handler {
  return async (request, outgoing) => {
    const stream = new EventStream(outgoing);
    try {
      await respond(request, new ResponseWriter((event) => stream.send(event, event.type)));
    } finally {
      stream.close();
    }
  };
}

function assignments(values: Values): string[] {
  return Object.entries(values).map(([name, value]) =>
    stringify({ value })
      .replace(/^value = /, `${name}=`)
      .trim(),
  );
}
