import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { randomUUID } from 'node:crypto';
import { Failure } from '../lib/system/errors.ts';
import type { WorkerRefusal } from './api.ts';
import { contentType, render, transcriptOf } from './formats.ts';
import { languageName } from './languages.ts';
import { readChoice, readOptions } from './options.ts';
import { refusalStatus } from './refusals.ts';
import { withUpload } from './upload.ts';
import type { WorkerParts } from './worker.ts';

const GRANULARITIES = 'timestamp_granularities[]';
const RESPONSE_FORMATS = ['json', 'verbose_json', 'text', 'srt', 'vtt'] as const;

/** Answers with the transcript itself. The caller never learns the job's id, so the job ends with the request. */
export async function transcribeForOpenAi(
  context: Context<{ Bindings: HttpBindings }>,
  worker: WorkerParts,
): Promise<Response> {
  const { queue, store, modelName } = worker;
  // Reading `req.raw.signal` would start a second reader on the body.
  const hangUp = new AbortController();
  context.env.outgoing.once('close', () => hangUp.abort());
  const { job, format } = await withUpload(context.env.incoming, store.scratch, (upload) => {
    const { fields } = upload;
    const options = readOptions(fields, ['response_format', 'stream', GRANULARITIES], modelName);
    readChoice('stream', fields.get('stream') ?? 'false', ['false']);
    readChoice(GRANULARITIES, fields.get(GRANULARITIES) ?? 'segment', ['segment']);
    const format = readChoice('response_format', fields.get('response_format') ?? 'json', RESPONSE_FORMATS);
    return { format, job: queue.submit(randomUUID(), upload, options) };
  });
  try {
    await queue.ending(job, hangUp.signal);
    if (job.state !== 'completed') {
      const { code = 'not-completed', error = 'It was cancelled.', fix = 'Send it again.' } = job.failure ?? {};
      throw new Failure(code, error, { fix });
    }
    const result = store.resultOf(job);
    if (format !== 'json' && format !== 'verbose_json') {
      return context.body(render(format, job, result), 200, { 'content-type': contentType(format) });
    }
    const { text, language, duration, segments } = transcriptOf(result);
    const usage = { type: 'duration', seconds: Math.ceil(duration) };
    if (format === 'json') return context.json({ text, usage });
    const numbered = segments.map((segment, id) => ({
      id,
      ...segment,
      ...result.segments[id]?.details,
    }));
    const spoken = language ? languageName(language) : '';
    return context.json({ task: 'transcribe', language: spoken, duration, text, segments: numbered, usage });
  } finally {
    queue.cancel(job);
    queue.forget(job);
  }
}

export function asOpenAiError(refusal: WorkerRefusal): object {
  const type = refusalStatus(refusal) < 500 ? 'invalid_request_error' : 'server_error';
  return { error: { message: `${refusal.error} ${refusal.fix}`, type, param: null, code: refusal.code } };
}
