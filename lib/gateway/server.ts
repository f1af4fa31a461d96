import { getRequestListener } from '@hono/node-server';
import { AsyncResource } from 'node:async_hooks';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { type Gateway, routesOf } from './routes.ts';
import type { GatewaySettings } from './settings.ts';
import { Turns } from './turns.ts';

const DRAIN_LIMIT_MS = 6000;
const IDLE_SWEEP_MS = 50;
/** How long a client has to send its request. The keep-alive is longer than a proxy's, which is usually a minute. */
const LIMITS = { headersTimeout: 20_000, requestTimeout: 60_000, keepAliveTimeout: 75_000 };

interface Listening {
  url: string;
  port: number;
  isLoopback: boolean;
}

/** If the gateway's command `wasKilled` by the time `cleanup` runs, its clients and runs are left as after a crash. */
export async function serveGateway(
  gateway: Gateway,
  cleanup: Cleanup,
  wasKilled = (): boolean => false,
): Promise<Listening> {
  const { worker, served, settings } = gateway;
  const turns = new Turns(worker, served, settings);
  // The rest of the program keeps Node's own Request and Response.
  const answer = getRequestListener(routesOf(gateway, turns).fetch, { overrideGlobalObjects: false });
  // An accepted socket has no async context, so without this a request would have no caller.
  const answerAsCaller = AsyncResource.bind(answer);
  const server = createServer(LIMITS, (request, response) => void answerAsCaller(request, response));
  await once(server.listen(settings.port, settings.host), 'listening').catch((cause: unknown) => {
    throw cannotListen(settings, cause);
  });
  cleanup.add(() => {
    if (wasKilled()) {
      turns.abandon();
      server.closeAllConnections();
    } else turns.close();
    return drain(server);
  });
  const { address, port } = server.address() as AddressInfo;
  return {
    url: `http://${isIPv6(address) ? `[${address}]` : address}:${port}`,
    port,
    isLoopback: /^(127\.|::1$)/.test(address),
  };
}

/** Closes the server once the last responses have gone out. */
async function drain(server: Server): Promise<void> {
  const sweep = setInterval(() => server.closeIdleConnections(), IDLE_SWEEP_MS);
  const limit = setTimeout(() => server.closeAllConnections(), DRAIN_LIMIT_MS);
  await once(server.close(), 'close');
  clearInterval(sweep);
  clearTimeout(limit);
}

function cannotListen({ host, port }: GatewaySettings, cause: unknown): Failure {
  const fix = hasCode(cause, 'EADDRINUSE', 'EACCES')
    ? 'Choose another port with --gateway-port.'
    : "Give one of this machine's addresses with --gateway-host.";
  return new Failure('gateway-listen', `Cannot listen on port ${port} of ${host}: ${messageOf(cause)}`, { fix, cause });
}
