import { createServer, type IncomingMessage, type OutgoingHttpHeaders, type ServerResponse } from 'node:http';
import { type Duplex, pipeline } from 'node:stream';
import type { Peer } from '../settings/host-rules.ts';
import { hasCode } from '../system/errors.ts';
import { admit, HOP_BY_HOP, type WebConnection } from './admission.ts';
import { type Credential, Refusal } from './grant.ts';
import { masked, maskingStream } from './masking.ts';
import type { Access, Policy } from './policy.ts';
import { HEADERS_LIMIT_BYTES, type Signed, Upstream } from './upstream.ts';

const connections = new WeakMap<Duplex, WebConnection>();
const server = createServer({ maxHeaderSize: HEADERS_LIMIT_BYTES }, (request, response) => {
  const connection = connections.get(request.socket) as WebConnection;
  forward(request, response, connection).catch((error: unknown) => refuse(request, response, connection, error));
}).on('upgrade', (request: IncomingMessage, client: Duplex, early: Buffer) => {
  const connection = connections.get(client) as WebConnection;
  upgrade(request, client, early, connection).catch((error: unknown) => {
    client.end(forbiddenPage(connection.policy.noteRefused(connection.peer, error)));
  });
});
server.on('clientError', refuseUnreadable);
// The workspace's own programs decide how long they keep a connection.
server.keepAliveTimeout = 0;

/** Reads the HTTP requests on a connection, and passes on each one that is allowed. */
export function serveWeb(client: Duplex, peer: Peer, isSecure: boolean, access: Access, policy: Policy): void {
  const upstream = new Upstream(peer, isSecure, access, policy);
  connections.set(client, { peer, isSecure, policy, upstream, answered: policy.current(peer) ? undefined : access });
  client.once('close', () => upstream.destroy());
  server.emit('connection', client);
  client.resume();
}

export function forbiddenPage(text: string): string {
  const headers = `Content-Type: text/plain\r\nContent-Length: ${Buffer.byteLength(text) + 1}\r\nConnection: close`;
  return `HTTP/1.1 403 Refused by the network gate\r\n${headers}\r\n\r\n${text}\n`;
}

/** The parser reports its error again for each later piece of the request, which is read so that the answer arrives. */
function refuseUnreadable(error: Error, client: Duplex): void {
  if (!hasCode(error, 'HPE_HEADER_OVERFLOW')) {
    if (client.writable) client.write('HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n');
    return void client.destroy();
  }
  if (!client.writable) return;
  const { peer, policy } = connections.get(client) as WebConnection;
  const refusal = new Refusal(`a request's headers may have at most ${HEADERS_LIMIT_BYTES / 1024} kB`);
  client.end(forbiddenPage(policy.noteRefused(peer, refusal)));
}

async function forward(request: IncomingMessage, response: ServerResponse, connection: WebConnection): Promise<void> {
  const { url, access, headers, signed } = await admit(request, connection);
  const secrets = signed ? secretsIn(signed, access.credential as Credential) : [];
  const outgoing = connection.upstream.start({ method: request.method ?? 'GET', url, headers });
  const answering = new Promise<IncomingMessage>((resolve, reject) =>
    outgoing.on('response', resolve).on('error', reject),
  );
  response.once('close', () => response.writableFinished || outgoing.destroy());
  if (signed?.head) outgoing.write(signed.head);
  if (signed?.isWhole) outgoing.end();
  else request.pipe(outgoing);
  const answer = await answering;
  if (signed && (answer.headers['content-encoding'] ?? 'identity') !== 'identity') {
    answer.destroy();
    throw new Refusal('its answer is compressed, so the gate cannot keep the credential out of it');
  }
  if (access.isRegistry) connection.policy.registries.learnFrom(answer, url);
  if (signed?.onAnswer) answer.on('data', signed.onAnswer);
  response.writeHead(answer.statusCode ?? 502, masked(answer.statusMessage ?? '', secrets), headersOf(answer, secrets));
  pipeline([answer, ...(signed ? [maskingStream(secrets)] : []), response], () => undefined);
}

/** A WebSocket's bytes are not read, so it never gets a credential. */
async function upgrade(
  request: IncomingMessage,
  client: Duplex,
  early: Buffer,
  connection: WebConnection,
): Promise<void> {
  client.on('error', () => undefined);
  if (request.headers.upgrade?.toLowerCase() !== 'websocket') return declineUpgrade(request, client, early);
  const { url, headers } = await admit(request, connection);
  const asked = { ...headers, connection: 'Upgrade', upgrade: 'websocket' };
  const outgoing = connection.upstream.start({ method: 'GET', url, headers: asked }).end();
  const [answer, socket, first] = await new Promise<[IncomingMessage, Duplex, Buffer]>((resolve, reject) => {
    outgoing.on('upgrade', (...given) => resolve(given)).on('error', reject);
    outgoing.on('response', ({ statusCode }) => reject(new Refusal(`it answered ${statusCode} to a WebSocket`)));
  });
  const lines = answer.rawHeaders.map((text, index) => (index % 2 ? `${text}\r\n` : `${text}: `));
  client.write(Buffer.concat([Buffer.from(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`), first]));
  socket.write(early);
  pipeline(client, socket, client, () => undefined);
}

/** After an upgrade to HTTP/2, requests could name any host. Java offers one, so the request is read again without it. */
function declineUpgrade({ method, url, headersDistinct }: IncomingMessage, client: Duplex, early: Buffer): void {
  const kept = Object.entries(headersDistinct).filter(([name]) => !/^(upgrade|connection)$/.test(name));
  const lines = kept.flatMap(([name, values = []]) => values.map((value) => `${name}: ${value}\r\n`));
  client.unshift(Buffer.concat([Buffer.from(`${method} ${url} HTTP/1.1\r\n${lines.join('')}\r\n`, 'latin1'), early]));
  server.emit('connection', client);
}

function secretsIn({ headers }: Signed, { secret }: Credential): string[] {
  return [...new Set([secret, ...Object.values(headers)].map((value) => value.replace(/^(Basic|Bearer|token) /i, '')))];
}

function headersOf({ headersDistinct }: IncomingMessage, secrets: string[]): OutgoingHttpHeaders {
  // A cookie from a signed request would stand in for the credential.
  const isKept = (name: string): boolean =>
    !HOP_BY_HOP.test(name) && name !== 'transfer-encoding' && !(secrets.length > 0 && name === 'set-cookie');
  const kept = Object.entries(headersDistinct).filter(([name]) => isKept(name));
  return Object.fromEntries(kept.map(([name, values = []]) => [name, values.map((value) => masked(value, secrets))]));
}

function refuse(
  request: IncomingMessage,
  response: ServerResponse,
  { peer, policy }: WebConnection,
  error: unknown,
): void {
  // A connection that either side has broken is not logged as a refusal.
  if (!(error instanceof Refusal) || response.headersSent) return void response.destroy();
  const text = policy.noteRefused(peer, error);
  const { type, body } = error.reply ?? { type: 'application/json', body: JSON.stringify({ message: text }) };
  // Git reads no answer until it has sent all of its request.
  request.unpipe().resume();
  response.writeHead(error.reply ? 200 : 403, { 'content-type': type }).end(body);
}
