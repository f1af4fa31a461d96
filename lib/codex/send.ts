import type { WebSocket } from 'ws';
import { type Message, RpcError } from './rpc.ts';

/** The app-server closes a connection that sends it a larger frame or message. */
const FRAME_LIMIT_BYTES = 16 * 2 ** 20;
export const REQUEST_LIMIT_BYTES = 64 * 2 ** 20;

/** Sends a client's message in frames that the app-server takes. Throws if it is too large. */
export function sendToAppServer(socket: WebSocket, message: Message): void {
  const bytes = Buffer.from(JSON.stringify(message));
  if (bytes.length > REQUEST_LIMIT_BYTES)
    throw new RpcError(`Codex takes messages of at most ${REQUEST_LIMIT_BYTES / 2 ** 20} MiB. Send less at a time.`);
  for (let at = 0; at < bytes.length; at += FRAME_LIMIT_BYTES) {
    const end = at + FRAME_LIMIT_BYTES;
    socket.send(bytes.subarray(at, end), { binary: false, fin: end >= bytes.length });
  }
}
