import { existsSync, readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { parseMessage, Requests } from '../../lib/codex/rpc.ts';
import { connectWebSocket } from '../../lib/http/web-sockets.ts';
import { quote } from '../../lib/system/quote.ts';
import { CODEX } from './host.ts';
import { PATIENCE } from './terminal.ts';

/** A first start may build an image. */
const FOR_A_BUILD = { ...PATIENCE, timeout: 90_000 };

let count = 0;

/** Starts the built CLI with the test in the TUI's place: all else is the real Codex. */
export async function startBridge(host, args, options) {
  const handOver = `${host.root}/bridge-${++count}`;
  const script = `#!/bin/sh
case "$*" in
  '--remote ws://'*) echo "$2 $CODEX_DEVPOD_BRIDGE_TOKEN" >${quote(handOver)}.new; mv ${quote(handOver)}.new ${quote(handOver)}; exec sleep 600 ;;
esac
exec ${quote(CODEX)} "$@"
`;
  const cli = host.startCli(['--codex', host.write({ [`${handOver}.sh`]: script }, 0o755), ...args], options);
  const failed = cli.done.then(({ stderr }) => Promise.reject(new Error(`The CLI ended: ${stderr}`)));
  await Promise.race([failed, expect.poll(() => existsSync(handOver), FOR_A_BUILD).toBe(true)]);
  const [url, token] = readFileSync(handOver, 'utf8').trim().split(' ');
  return { ...cli, url, token, ...(await connectClient({ url, token })) };
}

export async function connectClient(endpoint, name = 'test') {
  const socket = await connectWebSocket(endpoint);
  onTestFinished(() => socket.terminate());
  const send = (message) => socket.send(JSON.stringify(message));
  const requests = new Requests(send, 'test');
  const events = [];
  socket.on('message', (data) => {
    const message = parseMessage(data);
    if (!requests.settle(message)) events.push(message);
  });
  const call = (method, params) => requests.call(method, params);
  await call('initialize', { clientInfo: { name, version: '1' }, capabilities: { experimentalApi: true } });
  send({ method: 'initialized' });

  /** Waits for a notification or request that has not been taken yet. */
  async function next(method, fits = () => true, patience = PATIENCE) {
    const find = () => events.find((event) => event.method === method && !event.taken && fits(event.params));
    await expect.poll(find, { ...patience, interval: 20 }).toBeDefined();
    return Object.assign(find(), { taken: true });
  }

  /** The answer of the thread's next turn to end, which must have succeeded. */
  async function answer(threadId, patience) {
    const { turn } = (await next('turn/completed', (params) => params.threadId === threadId, patience)).params;
    expect(turn.error).toBeNull();
    return turn.items.findLast(({ type }) => type === 'agentMessage')?.text;
  }

  const startTurn = (threadId, text = 'go', more = {}) =>
    call('turn/start', { threadId, input: [{ type: 'text', text }], ...more });
  return {
    socket,
    send,
    call,
    events,
    next,
    answer,
    startTurn,
    startThread: async (params = {}) => (await call('thread/start', params)).thread.id,
    turn: (threadId, text, more) => startTurn(threadId, text, more).then(() => answer(threadId)),
  };
}
