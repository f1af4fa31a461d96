import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { Readable, Writable } from 'node:stream';
import zlib from 'node:zlib';
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk';
import { onTestFinished } from 'vitest';
import { CLI, type Host, ROOT } from './host.ts';

const CODEX_ACP = path.join(ROOT, 'node_modules/@agentclientprotocol/codex-acp/dist/index.js');
/** codex-acp needs Node.js 22.15 or later, which `.ci/tools` installs. */
export const ACP_NODE = 'createZstdDecompress' in zlib ? process.execPath : '/usr/local/lib/newer-node/bin/node';

/** The real codex-acp, with `codex` as its Codex, under an ACP client that notes what an editor would show. */
export async function openAcp(host: Host, env: NodeJS.ProcessEnv = {}, codex = CLI) {
  const options = { cwd: host.root, env: { ...host.env, CODEX_PATH: codex, ...env } };
  const agent = spawn(ACP_NODE, [CODEX_ACP], { ...options, stdio: ['pipe', 'pipe', 'ignore'] });
  const exited = once(agent, 'exit');
  onTestFinished(() => void agent.kill('SIGKILL'));
  const seen = { updates: [], questions: [], answer: 'allow_once' };
  const { agent: peer } = client({ name: 'test' })
    .onNotification(
      'session/update',
      ({ params }) => void seen.updates.push({ sessionId: params.sessionId, ...params.update }),
    )
    .onRequest('session/request_permission', ({ params }) => {
      seen.questions.push(params);
      const { optionId } = params.options.find(({ kind }) => kind === seen.answer);
      return { outcome: { outcome: 'selected', optionId } };
    })
    .connect(ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)));
  await peer.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });

  const start = async (cwd: string) => (await peer.request('session/new', { cwd, mcpServers: [] })).sessionId;
  /** Gives the turn's text. */
  async function prompt(sessionId: string, text: string, ...more: object[]) {
    const from = seen.updates.length;
    await peer.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...more] });
    return seen.updates
      .slice(from)
      .filter((update) => update.sessionId === sessionId && update.sessionUpdate === 'agent_message_chunk')
      .map(({ content }) => content.text)
      .join('');
  }
  const close = () => (agent.stdin.end(), exited);
  return { acp: peer, seen, start, prompt, close };
}

/** `codex-devpod ARGS` as an editor runs it, with every line of its stdout parsed. */
export function openAppServer(host: Host, args: string[]) {
  const server = spawn(process.execPath, [CLI, ...args], { cwd: host.root, env: host.env });
  onTestFinished(() => void server.kill('SIGKILL'));
  server.stderr.resume();
  const messages = [];
  const lines = createInterface(server.stdout).on('line', (line) => messages.push(JSON.parse(line)));
  let count = 0;
  const write = (line: string) => server.stdin.write(`${line}\n`);
  async function next(fits: (message) => boolean, from = 0) {
    while (!messages.slice(from).some(fits)) await once(lines, 'line');
    return messages.slice(from).find(fits);
  }
  async function call(method: string, params?: object) {
    const id = ++count;
    write(JSON.stringify({ id, method, params }));
    const { result, error } = await next((message) => message.id === id && !message.method);
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  }
  /** Gives the messages up to the turn's end. */
  async function turn(threadId: string, text: string, more: object = {}) {
    const from = messages.length;
    await call('turn/start', { threadId, input: [{ type: 'text', text, text_elements: [] }], ...more });
    await next(({ method, params }) => method === 'turn/completed' && params.threadId === threadId, from);
    return messages.slice(from);
  }
  const initialize = () => call('initialize', { clientInfo: { name: 'codex_vscode', title: null, version: '1.0.0' } });
  return { server, messages, write, next, call, turn, initialize };
}
