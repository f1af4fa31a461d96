// The one file that knows how the CLI talks to the app-server, in order to take the app-server's place at the relay.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { WebSocket, WebSocketServer } from 'ws';
import { quote } from '../lib/system/quote.ts';
import { CODEX, type Host } from '../tests/support/host.ts';
import type { Channel } from './exec-client.ts';
import { inTime, notDone } from './measure.ts';
import { onTestFinished } from './scope.ts';
import { FULL_ACCESS } from './turn.ts';

interface Environment {
  execServerUrl: string;
  authBearerToken: string;
}

const RESULTS: Record<string, object> = {
  'environment/status': { status: 'unknown' },
  'config/read': { config: {} },
  'hooks/list': { data: [] },
};

/** Starts the built CLI on a workspace that has Codex already, and connects to its relay. */
export async function connectToOurRelay(host: Host, workspaceArgs: string[]): Promise<Channel> {
  const { port, added } = await standInForAppServer();
  const wrapper = `#!/bin/sh
case "$*" in
  *--help | --version) exec ${quote(CODEX)} "$@" ;;
  app-server*) echo 'listening on: ws://127.0.0.1:${port}' >&2 ;;
esac
exec sleep 3600
`;
  const codex = host.write({ [`codex-${port}`]: wrapper }, 0o755);
  const { child, done } = host.startCli(['--yes', ...FULL_ACCESS, ...workspaceArgs, '--codex', codex, 'exec', 'go']);
  onTestFinished(() => child.kill() && inTime(done, 'The CLI'));
  const ended = done.then(({ stderr }) => stderr);
  const failed = ended.then((log) => Promise.reject(notDone(`The CLI ended before its relay was up. ${log}`)));
  const { execServerUrl, authBearerToken } = await inTime(Promise.race([added, failed]), 'The relay');

  const headers = { authorization: `Bearer ${authBearerToken}` };
  const socket = new WebSocket(execServerUrl, { headers, perMessageDeflate: false });
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  return { send: (text) => socket.send(text), onMessage: (receive) => socket.on('message', receive), ended };
}

async function standInForAppServer(): Promise<{ port: number; added: Promise<Environment> }> {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  const added = new Promise<Environment>((resolve) => {
    server.on('connection', (socket) => {
      socket.on('error', () => undefined);
      socket.on('message', (data: Buffer) => {
        const { id, method, params } = JSON.parse(data.toString()) as { id?: unknown; method: string; params: unknown };
        if (method === 'environment/add') resolve(params as Environment);
        if (id !== undefined) socket.send(JSON.stringify({ id, result: RESULTS[method] ?? {} }));
      });
    });
  });
  await once(server, 'listening');
  return { port: (server.address() as AddressInfo).port, added };
}
