import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Peer } from '../settings/host-rules.ts';
import { type Credential, Refusal } from './grant.ts';
import type { Access, Policy } from './policy.ts';
import { peerOf } from './registries.ts';
import type { Signed, Upstream, WebRequest } from './upstream.ts';

export const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect)$/;
/** A header with such a name may be the workspace's own credential, or change what the request does. */
const CREDENTIAL_LIKE =
  /auth|cookie|token|(api|access|private)-?key|secret|otp|session|override|forwarded|original|rewrite/;

export interface WebConnection {
  peer: Peer;
  isSecure: boolean;
  policy: Policy;
  upstream: Upstream;
  /** What the user answered for this connection, if they were asked. */
  answered: Access | undefined;
}

/** Throws unless the request may go out. Gives its headers as they then are. */
export async function admit(
  request: IncomingMessage,
  connection: WebConnection,
): Promise<{ url: URL; access: Access; headers: OutgoingHttpHeaders; signed?: Signed }> {
  const { peer, isSecure, policy, upstream } = connection;
  const url = urlOf(request, connection);
  let access = (upstream.access = policy.current(peer) ?? connection.answered ?? (await policy.ask(peer)));
  const { credential } = access;
  const maySign = credential && isSecure && !request.headers.upgrade && request.method !== 'TRACE';
  const signed = maySign ? await sign(credential, { request, url, upstream }) : undefined;
  const summary = `${request.method} ${url.pathname.slice(0, 200)}`;
  if (signed) policy.noteAllowed(peer, access, summary);
  else if (!access.rule && !(access.isRegistry && policy.registries.isReading(request, url))) {
    const why = credential ? `--credential ${credential.name} does not cover` : 'a registry may only be read, not with';
    access = upstream.access = connection.answered ??= await policy.ask(peer, `${why} ${summary}`);
  }
  const dropsCredentials = credential !== undefined || isSecure || !access.rule;
  const isDropped = (name: string): boolean =>
    HOP_BY_HOP.test(name) ||
    (dropsCredentials && CREDENTIAL_LIKE.test(name)) ||
    (policy.registries.isCargoConfig(url) && /^(if-|accept-encoding)/.test(name));
  const headers: OutgoingHttpHeaders = Object.fromEntries(
    Object.entries(request.headers).filter(([name]) => !isDropped(name)),
  );
  if (signed) Object.assign(headers, signed.headers, { 'accept-encoding': 'identity' });
  if (signed?.isWhole) delete headers['transfer-encoding'];
  if (signed?.isWhole) headers['content-length'] = signed.head?.length ?? 0;
  return { url, access, headers, signed };
}

/** The request must name the host that the connection is for, wherever it names one. */
function urlOf({ url: target = '', headers }: IncomingMessage, { peer, isSecure }: WebConnection): URL {
  const scheme = isSecure ? 'https' : 'http';
  const origin = `${scheme}://${peer.host}:${peer.port}`;
  const url = URL.parse(target.startsWith('/') ? origin + target : target);
  const named = [url, URL.parse(`${scheme}://${headers.host ?? peer.host}`)];
  const other = named.find((one) => !one || peerOf(one).host !== peer.host);
  if (other !== undefined || url?.origin !== new URL(origin).origin)
    throw new Refusal(`a request on that connection is for ${other?.hostname.slice(0, 100) ?? 'something else'}`);
  return new URL(origin + url.pathname + url.search);
}

/** Undefined if the credential is not for this request. */
async function sign(credential: Credential, web: WebRequest): Promise<Signed | undefined> {
  const { github, header, secret } = credential;
  if (github) return (await import('./github/requests.ts')).signForGithub(secret, github, web);
  if (header) return { headers: { [header.toLowerCase()]: secret } };
  return { headers: { authorization: /^(Basic|Bearer|token) /i.test(secret) ? secret : `Bearer ${secret}` } };
}
