import { once } from 'node:events';
import type { WebSocket } from 'ws';
import { gatherLargeFrames } from './large-frames.ts';
import { serveOnLoopback } from './loopback.ts';

/** The largest single message in either protocol. A file that Codex reads whole travels as one, in base64. */
export const MESSAGE_LIMIT_BYTES = 256 * 2 ** 20;

const OPTIONS = { maxPayload: MESSAGE_LIMIT_BYTES, perMessageDeflate: false, skipUTF8Validation: true };

export interface Endpoint {
  url: string;
  token: string;
}

export async function serveWebSockets(accept: (socket: WebSocket) => void): Promise<Endpoint & { close(): void }> {
  const { WebSocketServer } = await import('ws');
  const sockets = new WebSocketServer({ ...OPTIONS, noServer: true, clientTracking: false });
  const server = await serveOnLoopback({
    upgrade: (request, socket, head) =>
      sockets.handleUpgrade(request, socket, head, (ws) => {
        // `ws` has no option for how it buffers. Without this step, a 50 MB file takes us past 200 MB of memory.
        for (const feed of socket.listeners('data') as ((bytes: Buffer) => void)[]) {
          socket.off('data', feed).on('data', gatherLargeFrames(MESSAGE_LIMIT_BYTES, feed.bind(socket)));
        }
        accept(prepare(ws));
      }),
  });
  return { url: `ws://${server.address}`, token: server.token, close: () => server.close() };
}

export async function connectWebSocket({ url, token }: Endpoint): Promise<WebSocket> {
  const { WebSocket } = await import('ws');
  const headers = { authorization: `Bearer ${token}` };
  const socket = prepare(new WebSocket(url, { ...OPTIONS, headers, handshakeTimeout: 10_000 }));
  await once(socket, 'open');
  return socket;
}

/**
 * Codex's sockets hold back a small write until the last one is acknowledged, and the kernel delays that by 40 ms when
 * it has nothing to send. An empty pong after each burst carries the acknowledgement at once.
 */
function prepare(socket: WebSocket): WebSocket {
  let isDue = false;
  const acknowledge = (): void => {
    isDue = false;
    if (socket.readyState === socket.OPEN) socket.pong();
  };
  // An error is always followed by `close`, which is where the owner reacts.
  return socket
    .on('error', () => undefined)
    .on('message', () => {
      if (!isDue) setImmediate(acknowledge);
      isDue = true;
    });
}
