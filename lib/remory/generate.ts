import type { Readable } from 'node:stream';
import { exchange, jsonOf, readWhole } from '../http/request.ts';
import type { TokenCounts } from '../providers/response-writer.ts';
import { Failure } from '../system/errors.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { lineSplitter } from '../system/lines.ts';
import { type RemoryService, requestTo, serviceRefusal, WORK_MS } from './service.ts';

const EVENT_BYTES = 16 * 2 ** 20;
/** Each event repeats all the text and ids so far, so the longest answer adds up to over a gigabyte. */
const STREAM_BYTES = 16 * 2 ** 30;

export interface Generation extends TokenCounts {
  text: string;
  /** The generation reached `max_new_tokens`. */
  isCutOff: boolean;
}

/** Streams one `/generate`. SGLang stops generating when the connection closes, as it does on `signal`. */
export function generate(
  service: RemoryService,
  body: Fields,
  signal: AbortSignal,
  onText?: (piece: string) => void,
): Promise<Generation> {
  const limits = { timeoutMs: WORK_MS, limitBytes: STREAM_BYTES };
  const request = { ...requestTo(service, '/generate', signal), ...limits, method: 'POST' };
  return exchange({ ...request, json: { ...body, stream: true } }, async (response) => {
    if (response.status === 200) return readEvents(service.url, response.body, onText);
    throw serviceRefusal(service.url, { ...response, body: jsonOf(await readWhole(response)) });
  });
}

/** Removes the end markers that a server may leave on generated text. */
export function withoutEndMarkers(text: string): string {
  return text
    .trim()
    .replace(/(<\|(im_end|endoftext|fim_suffix|user)\|>|\[eop]){1,4}$/, '')
    .trimEnd();
}

async function readEvents(url: string, body: Readable, onText?: (piece: string) => void): Promise<Generation> {
  const refusal = (status: unknown, detail: unknown): Failure =>
    serviceRefusal(url, { status: Number(status), headers: {}, body: { detail } });
  let text = '';
  let meta: Fields = {};
  let newest: Buffer | undefined;
  const split = lineSplitter(EVENT_BYTES, (line) => {
    if (line.toString('latin1', 0, 7) === 'data: {') newest = line;
  });
  for await (const chunk of body) {
    split(chunk as Buffer);
    if (!newest) continue;
    const event = fieldsOf(JSON.parse(newest.toString('utf8', 'data: '.length)));
    newest = undefined;
    if (event.error) throw refusal(400, fieldsOf(event.error).message);
    meta = fieldsOf(event.meta_info);
    const whole = typeof event.text === 'string' ? event.text : '';
    // The last event may be shorter, by a stop token that was trimmed.
    if (text.startsWith(whole)) continue;
    if (!whole.startsWith(text)) throw streamsPieces();
    onText?.(whole.slice(text.length));
    text = whole;
  }
  const finish = typeof meta.finish_reason === 'string' ? { type: meta.finish_reason } : fieldsOf(meta.finish_reason);
  if (finish.type !== 'stop' && finish.type !== 'length') {
    throw refusal(finish.status_code ?? 502, finish.message ?? 'the generation did not finish');
  }
  return {
    text,
    isCutOff: finish.type === 'length',
    promptTokens: Number(meta.prompt_tokens ?? 0),
    cachedTokens: Number(meta.cached_tokens ?? 0),
    outputTokens: Number(meta.completion_tokens ?? 0),
  };
}

function streamsPieces(): Failure {
  return new Failure('bad-answer', "The Remory service's events do not each hold the whole text so far.", {
    fix: "Start it without SGLang's incremental streaming.",
  });
}
