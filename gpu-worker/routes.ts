import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../lib/system/errors.ts';
import { isAuthorized } from '../lib/system/secrets.ts';
import { FORMATS, hasEnded, type Health, type JobStatus, type Submitted, type WorkerRefusal } from './api.ts';
import { contentType, render } from './formats.ts';
import { asOpenAiError, transcribeForOpenAi } from './openai.ts';
import { readChoice, readJobId, readOptions, readWaitMs } from './options.ts';
import { refusalStatus, workerRefusalOf } from './refusals.ts';
import type { StoredJob } from './store.ts';
import { withUpload } from './upload.ts';
import type { WorkerParts } from './worker.ts';

export function routes(worker: WorkerParts, token: string): Hono<{ Bindings: HttpBindings }> {
  const { engine, queue, store, modelName } = worker;
  const app = new Hono<{ Bindings: HttpBindings }>();

  app.use((context, next) => {
    if (isAuthorized(context.env.incoming, token)) return next();
    throw new Failure('unauthorized', 'The token is missing or wrong, or the request came from a browser page.', {
      fix: "Send the worker's token as `Authorization: Bearer TOKEN`, and no Origin.",
    });
  });

  app.post('/transcribe', async (context) => {
    const { id, state } = await withUpload(context.env.incoming, store.scratch, (upload) => {
      const options = readOptions(upload.fields, ['job_id'], modelName);
      // The copy keeps the state in which the job was accepted.
      return { ...queue.submit(readJobId(upload.fields.get('job_id') ?? randomUUID()), upload, options) };
    });
    const message = `The job is ${state}. Follow it at /status/${id}.`;
    return context.json({ success: true, job_id: id, status: state, message } satisfies Submitted);
  });

  app.get('/status/:id', async (context) => {
    const job = queue.get(readJobId(context.req.param('id')));
    await queue.ending(job, AbortSignal.timeout(readWaitMs(context.req.query('wait'))));
    return context.json(statusOfJob(job));
  });

  app.get('/download/:id', (context) => {
    const job = queue.get(readJobId(context.req.param('id')));
    const format = readChoice('format', context.req.query('format') ?? 'report', FORMATS);
    if (job.state !== 'completed') return context.json(notCompleted(job), 409);
    return context.body(render(format, job, store.resultOf(job)), 200, { 'content-type': contentType(format) });
  });

  app.delete('/jobs/:id', (context) => {
    const job = queue.get(readJobId(context.req.param('id')));
    if (hasEnded(job.state)) queue.forget(job);
    else queue.cancel(job);
    return context.json(statusOfJob(job));
  });

  app.get('/health', async (context) => {
    const waitMs = readWaitMs(context.req.query('wait'));
    if (!engine.running) await Promise.race([engine.loaded(), sleep(waitMs)]);
    return context.json(healthOf(worker));
  });

  app.post('/v1/audio/transcriptions', (context) => transcribeForOpenAi(context, worker));

  app.all('*', ({ req }) => {
    throw new Failure('unknown-route', `There is no ${req.method} ${req.path}.`, {
      fix: 'Use POST /transcribe, GET /status/ID, GET /download/ID, DELETE /jobs/ID, GET /health or POST /v1/audio/transcriptions.',
    });
  });

  return app.onError((error, context) => {
    const refusal = workerRefusalOf(error);
    return context.json(context.req.path.startsWith('/v1/') ? asOpenAiError(refusal) : refusal, refusalStatus(refusal));
  });
}

function statusOfJob(job: StoredJob): JobStatus {
  const { id, state, fileName, createdAt, endedAt, percent, seconds, preview, failure } = job;
  return {
    success: true,
    job_id: id,
    status: state,
    created: new Date(createdAt).toISOString(),
    file: fileName,
    ...(seconds !== undefined && { progress: `${percent}% of ${Math.round(seconds)} s`, percent }),
    ...(endedAt !== undefined && { completed: new Date(endedAt).toISOString() }),
    ...failure,
    transcript_preview: preview,
  };
}

function notCompleted({ id, state, failure }: StoredJob): WorkerRefusal {
  const fix = hasEnded(state) ? 'Send it again.' : `Wait for it with GET /status/${id}?wait=60.`;
  return { error: `The job is ${state}.`, code: 'not-completed', fix, ...failure, status: state };
}

function healthOf({ engine: { running, settings }, queue, modelName }: WorkerParts): Health {
  const jobs = queue.all();
  const counts = { queued: 0, processing: 0, completed: 0, failed: 0, cancelled: 0, total: jobs.length };
  for (const { state } of jobs) counts[state]++;
  return {
    status: 'ok',
    model_loaded: running !== undefined,
    model_name: modelName,
    engine: running?.name ?? null,
    gpu_available: running?.gpu !== undefined,
    device: running ? (running.gpu ?? 'CPU') : null,
    voice_detection: settings.vadModel ? 'silero' : 'built-in',
    queue: counts,
    uptime: 'running',
  };
}
