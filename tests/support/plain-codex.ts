import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { parseMessage, Requests } from '../../lib/codex/rpc.ts';
import { lineSplitter } from '../../lib/system/lines.ts';
import { CODEX } from './host.ts';

/** Codex's app-server with no bridge, to compare with. */
export async function startPlainCodex(host, env = {}) {
  const child = spawn(CODEX, ['app-server', '--disable', 'plugins'], {
    cwd: host.root,
    env: { ...host.env, ...env },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.stdin.end();
    await exited;
  });
  const requests = new Requests((message) => child.stdin.write(`${JSON.stringify(message)}\n`));
  child.stdout.on(
    'data',
    lineSplitter(2 ** 26, (line) => requests.settle(parseMessage(line))),
  );
  await requests.call('initialize', {
    clientInfo: { name: 'test', version: '1' },
    capabilities: { experimentalApi: true },
  });
  return requests;
}
