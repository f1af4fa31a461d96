import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { assistantMessage } from '../../lib/providers/fixture/replay.ts';
import { makeHost } from './host.ts';
import { eventsOf } from './response-events.ts';

/** A picture of one pixel. */
export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const CLAIMS = { 'https://api.openai.com/auth': { chatgpt_account_id: 'account', chatgpt_plan_type: 'plus' } };
const TOKENS = {
  id_token: `e30.${Buffer.from(JSON.stringify(CLAIMS)).toString('base64url')}.c2ln`,
  access_token: 'made-up-access',
  refresh_token: 'made-up-refresh',
  account_id: 'account',
};

/**
 * A host with a made-up ChatGPT login, whose every service is on loopback. `play` gives the model a generator of
 * tool calls; without one, or after it, the model says "done". `asked` has the model's requests, and `edits` the
 * requests to edit an image.
 */
export async function chatGptHost(settings = '') {
  const asked = [];
  const edits = [];
  let script;
  let dialogue;
  function respond(body, { thread_source }) {
    if (thread_source === 'thread_title') return assistantMessage('{"title":""}');
    asked.push(body);
    const step = (dialogue ??= script?.(body))?.next(body);
    return step && !step.done ? step.value : assistantMessage('done');
  }
  const service = createServer(async (request, response) => {
    const { method, url, headers } = request;
    if (url.endsWith('/accounts/check')) {
      const routing = {
        workspace_backend_origin: `https://${headers.host}`,
        account_routing_override: 'NO_CONSTRAINT',
      };
      return response.end(JSON.stringify({ accounts: [{ id: 'account', ...routing }] }));
    }
    // Codex tries a WebSocket first, and takes 426 as the word to use HTTP.
    if (method !== 'POST') return response.writeHead(headers.upgrade ? 426 : 404).end();
    if (!/\/(responses|images\/\w+)$/.test(url)) return response.writeHead(404).end();
    const body = await json(request);
    if (url.endsWith('/edits')) edits.push(body);
    if (url.includes('/images/')) return response.end(JSON.stringify({ created: 1, data: [{ b64_json: PNG }] }));
    const events = eventsOf([respond(body, JSON.parse(headers['x-codex-turn-metadata'] ?? '{}'))]);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
  });
  await once(service.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => service.close().closeAllConnections());
  const url = `http://127.0.0.1:${service.address().port}`;
  // The proxy catches whatever has no setting for its address.
  const host = makeHost({ CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/token`, HTTPS_PROXY: url });
  host.write({
    'home/.codex/auth.json': { tokens: TOKENS, last_refresh: new Date().toISOString() },
    'home/.codex/config.toml': `chatgpt_base_url = "${url}/backend-api"
openai_base_url = "${url}/v1"
analytics.enabled = false
check_for_update_on_startup = false
features.plugins = false
features.apps = false
features.enable_request_compression = false
${settings}`,
  });
  const play = (generator) => {
    script = generator;
    dialogue = undefined;
  };
  return { ...host, service, asked, edits, play };
}
