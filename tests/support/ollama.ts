import { eventsOf } from './response-events.ts';
import { serveStandIn } from './stand-in.ts';

export const TOOLS = ['completion', 'tools'];
export const NOT_FOUND = { status: 404, body: '404 page not found' };
export const say = (text) => ({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] });
export const call = (name, input) => ({ type: 'function_call', call_id: name, name, arguments: JSON.stringify(input) });

/** Answers as Ollama 0.24 does. `respond` is the model. */
export function serveOllama({ models = { 'coder:latest': TOOLS }, context = 32768, version = '0.24.0', respond } = {}) {
  const listed = Object.keys(models).map((name) => ({
    name,
    ...(/cloud$/.test(name) && { remote_host: 'elsewhere' }),
  }));
  const routes = {
    '/api/version': () => ({ json: { version } }),
    '/api/tags': () => ({ json: { models: listed } }),
    '/api/show': ({ model }) => ({ json: { capabilities: models[model] } }),
    '/api/generate': ({ model }) => ({ json: { model, done: true, done_reason: 'load' } }),
    '/api/ps': () => ({ json: { models: listed.map(({ name }) => ({ name, context_length: context })) } }),
    '/v1/responses': (request) => ({
      headers: { 'content-type': 'text/event-stream' },
      body: eventsOf([respond(request)])
        .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
        .join(''),
    }),
  };
  return serveStandIn(({ path, json }) => routes[path]?.(json) ?? NOT_FOUND);
}
