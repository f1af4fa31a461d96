import { Hono } from 'hono';
import { cors } from 'hono/cors';
import type { Worker } from '../runs/worker.ts';
import { warn } from '../system/dialog.ts';
import type { Fields } from '../system/fields.ts';
import { ApiError } from './api-error.ts';
import { chat } from './chat.ts';
import { complete } from './completion.ts';
import { EarlierResponses } from './earlier-responses.ts';
import { refuseWebPages, requireToken } from './guards.ts';
import { listCodexModels } from './models.ts';
import { readinessOf } from './readiness.ts';
import type { NodeEnvironment, RequestContext } from './request-context.ts';
import { respond } from './responses.ts';
import { pageOfRuns, showRun } from './runs.ts';
import type { GatewaySettings } from './settings.ts';
import { TaskRequests } from './tasks.ts';
import type { Turns } from './turns.ts';
import { chooseWorkspace, type ServedWorkspace } from './workspaces.ts';

const ENDPOINTS = [
  'POST /completion',
  'POST /v1/chat/completions',
  'POST /v1/responses',
  'GET /v1/models',
  'POST /tasks',
  'GET /tasks/NAME',
  'GET /runs',
  'GET /runs/ID',
  'GET /health',
];
const OUR_HEADERS = ['x-should-retry', 'retry-after', 'x-codex-run-id', 'x-codex-ignored', 'location'];

export interface Gateway {
  worker: Worker;
  served: ServedWorkspace[];
  settings: GatewaySettings;
  token: string;
  /** Tells the service that there is a new task. */
  onTask?: () => void;
}

export function routesOf({ worker, served, settings, token, onTask }: Gateway, turns: Turns): Hono<NodeEnvironment> {
  const app = new Hono<NodeEnvironment>({ strict: false });
  const isReady = readinessOf(worker, served);
  const tasks = new TaskRequests(worker.queue, served, settings.mostRequests);
  const earlier = new EarlierResponses(worker.queue, served);
  const models = (): Promise<Fields[]> => listCodexModels(worker.bridges, chooseWorkspace(served, undefined).launch);

  app.use(refuseWebPages(settings));
  if (settings.origins.length > 0) app.use(cors({ origin: settings.origins, exposeHeaders: OUR_HEADERS }));
  app.get('/health', async (c) =>
    (await isReady()) ? c.json({ status: 'ok' }) : c.json({ status: 'unavailable' }, 503),
  );

  app.use(requireToken(token));
  app.get('/', (c) =>
    c.json({ status: 'codex-gateway', endpoints: ENDPOINTS, workspaces: served.map(({ launch }) => launch.name) }),
  );
  app.post('/completion', (c) => complete(c, turns));
  app.post('/v1/chat/completions', (c) => chat(c, turns));
  app.post('/v1/responses', (c) => respond(c, turns, earlier));
  app.get('/v1/models', async (c) => c.json({ object: 'list', data: await models() }));
  app.get('/v1/models/:id{.+}', async (c) => {
    const model = (await models()).find(({ id }) => id === c.req.param('id'));
    if (model) return c.json(model);
    throw new ApiError(404, 'model_not_found', 'Codex has no such model. GET /v1/models lists them.');
  });
  app.post('/tasks', async (c) => {
    const accepted = await tasks.start(c);
    onTask?.();
    return accepted;
  });
  app.get('/tasks/:name', async (c) => c.json(await tasks.show(c.req.param('name'))));
  app.get('/runs', (c) => c.json(pageOfRuns(worker.queue, served, c.req.query())));
  app.get('/runs/:id', (c) => c.json(showRun(worker.queue, served, c.req.param('id'))));

  app.notFound((c) => refuse(new ApiError(404, 'not_found', `The endpoints are: ${ENDPOINTS.join(', ')}.`), c));
  return app.onError(refuse);
}

function refuse(error: unknown, context: RequestContext): Response {
  const apiError = ApiError.from(error);
  if (apiError !== error) warn(`A request failed: ${apiError.message}`);
  const body = context.req.path.startsWith('/v1/') ? apiError.openAiBody : apiError.plainBody;
  return context.json(body, apiError.status, apiError.headers);
}
