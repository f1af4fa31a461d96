import { isIPv4 } from 'node:net';
import type { Duplex } from 'node:stream';
import { type SecureContext, TLSSocket } from 'node:tls';
import type { Peer } from '../settings/host-rules.ts';
import { withDeadline } from '../system/deadline.ts';
import { dial } from './dial.ts';
import { Refusal } from './grant.ts';
import { peekAt, serverNameIn, TLS_HANDSHAKE } from './hello.ts';
import type { Access, Policy } from './policy.ts';
import { forbiddenPage, serveWeb } from './web.ts';

const HELLO_LIMIT_MS = 30_000;

export interface Route {
  policy: Policy;
  certificateFor: (host: string) => Promise<SecureContext>;
}

/** Decides on one connection from the workspace, and carries it or refuses it. */
export async function carry(client: Duplex, peer: Peer, route: Route): Promise<void> {
  const { policy } = route;
  try {
    const access = policy.current(peer) ?? (await policy.ask(peer));
    if (peer.port === 80 || access.credential || !access.rule) await open(client, peer, access, route);
    else await passThrough(client, peer, access, policy);
  } catch (error) {
    const text = policy.noteRefused(peer, error);
    if (peer.port === 80) client.resume().end(forbiddenPage(text));
    else client.destroy();
  }
}

/** The gate reads plain HTTP, and opens TLS only where it adds a credential or allows no more than reading. */
async function open(client: Duplex, peer: Peer, access: Access, { policy, certificateFor }: Route): Promise<void> {
  const first = await inTime(peekAt(client));
  if (!first) return void client.destroy();
  const isSecure = first[0] === TLS_HANDSHAKE && peer.port !== 80;
  if (isSecure) await requireName(client, peer);
  if (!access.credential) policy.noteAllowed(peer, access);
  if (!isSecure) return serveWeb(client, peer, false, access, policy);
  const secureContext = await certificateFor(peer.host);
  const opened = new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ['http/1.1'] });
  opened.on('error', () => client.destroy());
  client.once('close', () => opened.destroy());
  serveWeb(opened, peer, true, access, policy);
  client.resume();
}

/** A server may speak first, as a database or SSH does, so its bytes do not wait for the client's. */
async function passThrough(client: Duplex, peer: Peer, access: Access, policy: Policy): Promise<void> {
  const server = await dial(peer, access, policy);
  if (client.destroyed) return void server.destroy();
  policy.noteAllowed(peer, access);
  client.once('close', () => (client.readableEnded && client.writableFinished ? server.end() : server.destroy()));
  server.on('error', () => client.destroy()).pipe(client);
  const first = await peekAt(client);
  if (!first) return void server.end();
  if (first[0] === TLS_HANDSHAKE) await requireName(client, peer);
  // GitHub also serves SSH on this port.
  else if (peer.port === 443 && !first.toString('latin1', 0, 4).startsWith('SSH-'))
    throw new Refusal('what was sent to that port is not TLS');
  client.pipe(server);
}

/** One address often serves many names, so the TLS hello must ask for the name that was allowed. */
async function requireName(client: Duplex, { host }: Peer): Promise<void> {
  if (isIPv4(host)) return;
  const name = await inTime(serverNameIn(client));
  if (name?.replace(/\.$/, '') === host) return;
  throw new Refusal(`TLS on that connection asks for ${name ? JSON.stringify(name.slice(0, 100)) : 'no name'}`);
}

function inTime<Result>(reading: Promise<Result>): Promise<Result> {
  return withDeadline(reading, HELLO_LIMIT_MS, () => new Refusal('the connection stayed silent'));
}
