import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { Readable, Writable } from 'node:stream';
import zlib from 'node:zlib';
import {
  client,
  ndJsonStream,
  PROTOCOL_VERSION,
  type RequestPermissionRequest,
  type SessionUpdate,
} from '@agentclientprotocol/sdk';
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
  const seen = {
    updates: [] as (SessionUpdate & { sessionId: string })[],
    questions: [] as RequestPermissionRequest[],
    answer: 'allow_once',
  };
  const { agent: peer } = client({ name: 'test' })
    .onNotification(
      'session/update',
      ({ params }) => void seen.updates.push({ sessionId: params.sessionId, ...params.update }),
    )
    .onRequest('session/request_permission', ({ params }) => {
      seen.questions.push(params);
      const { optionId } = params.options.find(({ kind }) => kind === seen.answer)!;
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
      .filter((update) => update.sessionId === sessionId)
      .map((update) =>
        update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text' ? update.content.text : '',
      )
      .join('');
  }
  const close = () => (agent.stdin.end(), exited);
  return { acp: peer, seen, start, prompt, close };
}
