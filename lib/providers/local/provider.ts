import type { ServerResponse } from 'node:http';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Provider } from '../../bridge/bridge.ts';
import { exchange } from '../../http/request.ts';
import type { HostCodex } from '../../provision/host-codex.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { hasCode } from '../../system/errors.ts';
import { type Fields, fieldsOf, isFields } from '../../system/fields.ts';
import { modelCatalog } from '../catalog.ts';
import { ResponseWriter } from '../response-writer.ts';
import { type ResponsesRequest, serveResponses } from '../responses-server.ts';
import type { LocalChoice } from './choose.ts';
import { flattenTools } from './flat-tools.ts';
import { withFittingEffort, withOneInstruction } from './plain-request.ts';
import { authorization } from './servers.ts';

/** On a CPU, a long prompt can take most of this before the first token. */
const ANSWER_MS = 60 * 60_000;
/** Longer, so that our own limit comes first. */
const IDLE_MS = ANSWER_MS + 60_000;
const ANSWER_BYTES = 256 * 2 ** 20;

/** Serves a local model to Codex, adapting each request to what the model's server understands. */
export async function serveLocalModel(choice: LocalChoice, codex: HostCodex, cleanup: Cleanup): Promise<Provider> {
  const { model, contextTokens, takesImages } = choice;
  const modalities = takesImages === false ? ['text'] : ['text', 'image'];
  const catalog = await modelCatalog(codex, { slug: model, contextTokens, input_modalities: modalities });
  const description = {
    id: 'local',
    entry: { name: 'Local model', request_max_retries: 1, stream_max_retries: 1, stream_idle_timeout_ms: IDLE_MS },
    settings: {
      model,
      model_catalog_json: catalog,
      ...(contextTokens && { model_context_window: contextTokens }),
      // Codex offers the tool whatever the catalog says.
      ...(takesImages === false && { 'features.view_image': false }),
    },
  };
  const provider = await serveResponses(description, (request, outgoing) =>
    relay(choice, request, outgoing).catch((error: unknown) => failIfLate(error, choice, outgoing)),
  );
  cleanup.add(provider.close);
  return provider;
}

async function relay(choice: LocalChoice, given: ResponsesRequest, outgoing: ServerResponse): Promise<void> {
  const { url } = choice;
  const { request, restore } = flattenTools(given.body);
  await exchange(
    {
      service: `The model server at ${url}`,
      url: `${url}/v1/responses`,
      method: 'POST',
      json: withFittingEffort(withOneInstruction(request), choice),
      headers: { authorization: authorization(), accept: 'text/event-stream' },
      timeoutMs: ANSWER_MS,
      limitBytes: ANSWER_BYTES,
      signal: given.signal,
    },
    ({ status, headers, body }) => {
      if (headers['retry-after']) outgoing.setHeader('retry-after', headers['retry-after']);
      outgoing.writeHead(status, { 'content-type': headers['content-type'] ?? 'text/event-stream' }).flushHeaders();
      return pipeline(status === 200 ? restoredEvents(body, restore) : body, outgoing, { end: false });
    },
  );
  outgoing.end();
}

/** Ends the turn with the one error that Codex does not retry, since each retry would take another hour. */
function failIfLate(error: unknown, { url }: LocalChoice, outgoing: ServerResponse): void {
  if (!hasCode(error, 'timeout')) throw error;
  const message = `The model server at ${url} did not finish its answer within an hour. Check its log, or use a smaller model.`;
  if (!outgoing.headersSent) outgoing.writeHead(200, { 'content-type': 'text/event-stream' });
  // The first blank line ends an event that was cut off.
  new ResponseWriter((event) => outgoing.write(`\ndata: ${JSON.stringify(event)}\n\n`)).fail('invalid_prompt', message);
  outgoing.end();
}

async function* restoredEvents(input: Readable, restore: (item: Fields) => Fields): AsyncGenerator<string> {
  for await (const line of createInterface({ input, crlfDelay: Infinity })) {
    const event = /^data: ?\{/.test(line) ? fieldsOf(JSON.parse(line.slice('data:'.length))) : {};
    yield isFields(event.item) ? `data: ${JSON.stringify({ ...event, item: restore(event.item) })}\n` : `${line}\n`;
  }
}
