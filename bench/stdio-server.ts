import { type Message, parseMessage, Requests } from '../lib/codex/rpc.ts';
import type { Fields } from '../lib/system/fields.ts';
import { lineSplitter } from '../lib/system/lines.ts';
import { keepTail, start, type StartOptions } from '../lib/system/processes.ts';
import type { Host } from '../tests/support/host.ts';
import { notDone } from './measure.ts';
import { onTestFinished } from './scope.ts';

export interface StdioServer {
  call(method: string, params?: Fields): Promise<Fields>;
  /** The next notification of this kind. */
  next(method: string): Promise<Message>;
  close(): Promise<unknown>;
}

const CLIENT = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };

/** Starts and greets an MCP server or Codex's app-server: both speak JSON-RPC, a message a line. */
export async function greetStdioServer(
  host: Host,
  [command = '', ...args]: string[],
  { cwd = host.root, env }: StartOptions = {},
): Promise<StdioServer> {
  const server = start(command, args, { cwd, env: { ...host.env, ...env } });
  const close = (): Promise<unknown> => (server.stop(), server.exited);
  onTestFinished(close);
  const log = keepTail(server.stderr);
  const requests = new Requests((message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`));
  void server.exited.then(() => requests.end(notDone(`${command} ${args.join(' ')} ended:\n${log()}`)));
  const awaited = new Map<Message['method'], (message: Message) => void>();
  const receive = (message: Message): unknown => requests.settle(message) || awaited.get(message.method)?.(message);
  server.stdout.on(
    'data',
    lineSplitter(2 ** 24, (line) => receive(parseMessage(line))),
  );
  await requests.call('initialize', CLIENT);
  return {
    call: (method, params) => requests.call(method, params),
    next: (method) => new Promise((resolve) => awaited.set(method, resolve)),
    close,
  };
}
