import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import type { Host, RunOptions } from './host.ts';

/** Where a gateway is, and requests that carry its token. */
export function gatewayAt(url: string, token: string) {
  const send = (path: string, init: RequestInit = {}) =>
    fetch(url + path, {
      ...init,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...init.headers },
    });
  const read = async (response: Response) => ({
    status: response.status,
    headers: response.headers,
    body: await response.json(),
  });
  const post = (path: string, body: unknown, init: RequestInit = {}) =>
    send(path, { method: 'POST', body: JSON.stringify(body), ...init }).then(read);
  return {
    url,
    token,
    send,
    post,
    get: (path: string, init?: RequestInit) => send(path, init).then(read),
    complete: (body: unknown, init?: RequestInit) => post('/completion', body, init),
  };
}

/** `serve` through the built CLI, on a free port, once it is listening. */
export async function startGateway(host: Host, args: string[], options: RunOptions = {}) {
  const started = host.startCli(['serve', '--gateway-port', '0', ...args], options);
  onTestFinished(async () => void (started.child.kill() && (await started.done)));
  const url = await new Promise<string>((resolve, reject) => {
    started.child.stdout.once('data', (text: string) => resolve(text.trim()));
    void started.done.then(({ stderr }) => reject(new Error(`The gateway ended: ${stderr}`)));
  });
  const tokenFile = `${host.home}/.local/state/codex-devpod/gateway-token`;
  const token = options.env?.CODEX_GATEWAY_TOKEN ?? readFileSync(tokenFile, 'utf8').trim();
  return { ...started, ...gatewayAt(url, token), tokenFile };
}
