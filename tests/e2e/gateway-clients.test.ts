import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createOpenAI } from '@ai-sdk/openai';
import { ChatOpenAI } from '@langchain/openai';
import { generateText, streamText, tool } from 'ai';
import OpenAI from 'openai';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { assistantMessage } from '../../lib/providers/fixture/replay.ts';
import { startGateway } from '../support/gateway.ts';
import { makeHost } from '../support/host.ts';
import { eventsOf } from '../support/response-events.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];
const MCP_SERVER = `${import.meta.dirname}/../support/mcp-server.js`;
const WHICH_TOOLS = 'Which tools have you?';
/** The default model reaches its tools from a JavaScript sandbox, where some are not described to it. */
const TRY_TOOLS = {
  type: 'custom_tool_call',
  name: 'exec',
  input: `text(Object.keys(tools).sort().join());
    text(await tools.apply_patch('*** Begin Patch\\n*** Add File: patched\\n+x\\n*** End Patch').catch(String));
    for (const server of ['probe', 'codex_devpod']) text(await tools.list_mcp_resources({ server }).catch(String));`,
};

/** The three real clients, each with its own default retries. */
function clientsOf({ url, token: apiKey }, fetch = globalThis.fetch) {
  const baseURL = `${url}/v1`;
  return {
    openai: new OpenAI({ baseURL, apiKey, fetch }),
    vercel: createOpenAI({ baseURL, apiKey, fetch }),
    langChain: (more = {}) => new ChatOpenAI({ model: 'default', apiKey, configuration: { baseURL, fetch }, ...more }),
  };
}

it("runs a command once, whether the gateway's time runs out or the client's connection is cut", async () => {
  const host = makeHost();
  const trace = host.write({ 'app/trace': '' });
  const steps = fixture(host, [{ run: 'echo ran >>trace; sleep 60' }], { repeat: true });
  const args = [...LOCAL, ...steps, '--parallel', '9', '--gateway-timeout-ms', '10000'];
  const gateway = await startGateway(host, args, { cwd: `${host.root}/app` });
  const commands = () => readFileSync(trace, 'utf8').split('\n').length - 1;
  const cut = new AbortController();
  const breaking = (url, init) => fetch(url, { ...init, signal: cut.signal.aborted ? undefined : cut.signal });
  const [patient, unlucky] = [clientsOf(gateway), clientsOf(gateway, breaking)];

  const streamError = (prompt) =>
    new Promise((resolve) => {
      void streamText({
        model: patient.vercel('default'),
        prompt,
        onError: ({ error }) => resolve(error),
      }).consumeStream();
    });
  const timedOut = [
    generateText({ model: patient.vercel('default'), prompt: 'a' }),
    generateText({ model: patient.vercel.chat('default'), prompt: 'b' }),
    streamError('c'),
    patient.langChain().invoke('d'),
  ].map((call) => call.catch((error) => error));
  const repeated = [
    unlucky.openai.responses.create({ model: 'default', input: 'e' }),
    unlucky.langChain().invoke('f'),
  ].map((call) => call.catch((error) => error));
  await expect.poll(commands, PATIENCE).toBe(6);
  cut.abort(new TypeError('fetch failed'));

  for (const error of await Promise.all(repeated)) expect(error).toMatchObject({ status: 400, code: 'already_run' });
  for (const error of await Promise.all(timedOut)) expect(error.message).toContain('It was stopped after 10 s');
  expect([commands(), (await gateway.get('/runs')).body.runs.length]).toEqual([6, 6]);
});

it('answers each client through both APIs, and lets no-tools reach nothing', async () => {
  const host = makeHost();
  const requests = [];
  const model = createServer((request, response) => {
    void json(request).then((body) => {
      requests.push(body);
      const isAsked = JSON.stringify(body.input.at(-1)).includes(WHICH_TOOLS);
      const events = eventsOf([isAsked ? TRY_TOOLS : assistantMessage(`Answer ${requests.length}.`)]);
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
    });
  });
  await new Promise((resolve) => model.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void model.close().closeAllConnections());
  host.write({
    'app/file': '',
    'home/.codex/config.toml': `model_provider = "test"
      analytics.enabled = false
      features.plugins = false
      model_providers.test = { name = "Test", base_url = "http://127.0.0.1:${model.address().port}" }
      mcp_servers.probe = { command = "${process.execPath}", args = ["${MCP_SERVER}"] }`,
  });
  const gateway = await startGateway(host, [...LOCAL, '--tools', 'notes'], { cwd: `${host.root}/app` });
  const { openai, vercel, langChain } = clientsOf(gateway);
  const seen = () => JSON.stringify(requests.at(-1).input);

  const tools = { weather: tool({ inputSchema: z.object({ city: z.string() }) }) };
  const first = await generateText({ model: vercel('default'), system: 'Be brief.', prompt: 'Hello', tools });
  expect([first.text, first.finishReason, first.usage.inputTokens]).toEqual(['Answer 1.', 'stop', 100]);
  expect(seen()).toContain('Be brief.');

  const call = { toolCallId: 'c1', toolName: 'weather' };
  const messages = [
    { role: 'user', content: 'Hello' },
    ...first.response.messages,
    { role: 'assistant', content: [{ type: 'tool-call', ...call, input: { city: 'Oslo' } }] },
    { role: 'tool', content: [{ type: 'tool-result', ...call, output: { type: 'text', value: 'Sleet' } }] },
  ];
  for (const api of [vercel, vercel.chat]) {
    const streamed = streamText({ model: api('default'), messages, tools });
    expect([await streamed.text, await streamed.finishReason]).toEqual([`Answer ${requests.length}.`, 'stop']);
    expect(seen()).toMatch(/Hello.*Answer 1\..*weather.*Oslo.*Sleet/);
  }

  for (const useResponsesApi of [false, true]) {
    const chat = langChain({ useResponsesApi });
    expect((await chat.invoke('Hi')).text).toBe(`Answer ${requests.length}.`);
    // With the option `streaming` in place of this call, LangChain would download a tokenizer.
    let text = '';
    for await (const chunk of await chat.stream('Hi')) text += chunk.text;
    expect(text).toBe(`Answer ${requests.length}.`);
  }

  const earlier = await openai.responses.stream({ model: 'default', input: 'The word is plum.' }).finalResponse();
  const next = { model: 'default', input: 'Which word?', previous_response_id: earlier.id };
  const later = await openai.responses.create(next);
  expect(later).toMatchObject({ output_text: 'Answer 9.', conversation_id: earlier.conversation_id });
  expect(seen()).toMatch(/plum.*Answer 8\..*Which word/);
  await expect(openai.responses.create(next)).rejects.toThrow('cannot branch');

  expect((await openai.models.retrieve('no-tools')).id).toBe('no-tools');
  const tryTools = async (model) => {
    const answer = await openai.chat.completions.create({ model, messages: [{ role: 'user', content: WHICH_TOOLS }] });
    const { input, model: asked } = requests.at(-1);
    const isPatched = existsSync(`${host.root}/app/patched`);
    return { output: JSON.stringify(input.at(-1).output), asked, isPatched, conversation: answer.conversation_id };
  };
  const [bare, usual] = [await tryTools('no-tools'), await tryTools('default')];
  expect(usual).toMatchObject({
    output: expect.stringMatching(/exec_command.*mcp__codex_devpod.*mcp__probe/),
    isPatched: true,
  });
  expect(bare).toMatchObject({ asked: usual.asked, isPatched: false, conversation: null });
  expect(bare.output).not.toMatch(/exec_command|mcp__/);
  expect(bare.output).toMatch(/No execution environment.*unknown MCP server.*unknown MCP server/);
  expect(JSON.stringify(requests.at(-3).input.flatMap(({ tools = [] }) => tools))).not.toContain('spawn_agent');
});
