import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { CLI, type Host } from './host.ts';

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
