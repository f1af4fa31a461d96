import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, onTestFinished, vi } from 'vitest';
import { sortCodexArguments } from '../../lib/codex/arguments.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { CLIENTS } from '../../lib/session/clients.ts';
import { serveTools } from '../../lib/session/tool-packs.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { Triggers } from '../../lib/triggers/triggers.ts';
import { CONTAINER } from '../../lib/workspace/abilities.ts';
import { LAUNCH, openQueue } from '../support/automation.ts';
import { CODEX, makeHost } from '../support/host.ts';

export const NOON = Date.parse('2030-06-03T12:00:00Z');
export const inMinutes = (minutes) => new Date(Date.now() + minutes * 60_000).toISOString();
export const pass = (minutes) => vi.setSystemTime(inMinutes(minutes));
export const once = (minutes) => ({ schedule_mode: 'once', once_at: inMinutes(minutes) });

/** A host whose clock stands at noon, with the user's own access to its triggers. */
export function setUp() {
  const host = makeHost();
  host.enter();
  vi.useFakeTimers({ toFake: ['Date'], now: NOON });
  onTestFinished(() => vi.useRealTimers());
  const queue = openQueue(host);
  const triggers = new Triggers(queue);
  const addAsUser = (settings = {}, more = {}) => {
    const schedule = { mode: 'daily', time: '03:00', timezone: 'UTC' };
    const launch = { ...LAUNCH, settings };
    return triggers.create({ title: 'Mine', prompt: 'Tidy up', schedule, launch, creator: 'user', ...more });
  };
  return { host, queue, triggers, addAsUser };
}

/** The official client, on the server that a session with these settings gives Codex. */
export async function connectAgent({
  key = LAUNCH.key,
  options = {},
  args = [],
  directory,
  hostFolder,
  answer = 'accept',
  ...permissions
} = {}) {
  const questions = [];
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  const session = {
    settings: { tools: ['scheduler'], service: false, ...options },
    codexArgs: sortCodexArguments(args),
    target: { ...LAUNCH, key },
    client: CLIENTS.tui,
    bridge: () => ({
      remote: {
        workspace: { abilities: CONTAINER, link: localLink(), hostFolder },
        directory,
        server: { codex: CODEX },
      },
      permissionsOf: () => ({ sandbox: 'workspace-write', ...permissions }),
      ask: async (_method, { message }) => questions.push(message) && { action: answer },
    }),
  };
  const { url, http_headers: headers } = (await serveTools(session, cleanup)).codex_devpod;
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  cleanup.add(() => client.close());

  async function call(name, input = {}, _meta = undefined) {
    const { content, isError } = await client.callTool({ name, arguments: input, _meta });
    if (isError) throw new Error(content[0].text);
    expect(content[0].text.length).toBeLessThanOrEqual(32_000);
    return JSON.parse(content[0].text);
  }
  const usual = {
    title: 'Check',
    description: '',
    prompt_text: 'Look',
    schedule_mode: 'interval',
    interval_minutes: 60,
  };
  return {
    url,
    client,
    questions,
    cleanup,
    call,
    create: async (more = {}, meta) => (await call('create_trigger', { ...usual, ...more }, meta)).trigger,
    update: ({ id }, updates) => call('update_trigger', { trigger_id: id, updates_json: JSON.stringify(updates) }),
    toggle: ({ id }, enabled) => call('toggle_trigger', { trigger_id: id, enabled }),
    remove: ({ id }) => call('delete_trigger', { trigger_id: id }),
  };
}
