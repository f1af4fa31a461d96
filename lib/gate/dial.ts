import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect as connectSecurely } from 'node:tls';
import { answerWith, isPublic } from '../http/public-address.ts';
import { type Peer, ruleFor } from '../settings/host-rules.ts';
import { messageOf } from '../system/errors.ts';
import { Refusal, type Standing } from './grant.ts';
import type { Access, Policy } from './policy.ts';

const CONNECT_LIMIT_MS = 30_000;
/** What containers call the machine that they run on. */
const THIS_MACHINE = ['host.docker.internal', 'host.containers.internal'];

/** The user's proxy for this peer, if they have one. */
export function proxyFor({ http, https, exempt }: Standing['proxies'], { host, port }: Peer): URL | undefined {
  const isExempt = [...exempt.toLowerCase().split(/[\s,]+/), ...THIS_MACHINE].some((entry) => {
    const [, name = '', onlyPort = port] = /^\*?\.?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
    return entry === '*' || (name !== '' && Number(onlyPort) === port && `.${host}`.endsWith(`.${name}`));
  });
  const address = isExempt ? undefined : port === 80 ? http : https;
  if (!address) return undefined;
  const url = URL.parse(address);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new Refusal("the host's proxy is not an HTTP proxy");
}

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  // Unlike decodeURIComponent, this keeps a `%` that begins no escape.
  const pair = `${unescape(username)}:${unescape(password)}`;
  return username ? { 'proxy-authorization': `Basic ${Buffer.from(pair).toString('base64')}` } : {};
}

/** Connects to a peer that is allowed. With `staysAtProxy`, the caller speaks HTTP to the proxy if there is one. */
export async function dial(peer: Peer, access: Access, policy: Policy, staysAtProxy = false): Promise<Socket> {
  const proxy = proxyFor(policy.standing.proxies, peer);
  // A proxy may be the only one who knows the name.
  const addresses = await addressesOf(peer.host).catch(() => {
    if (!proxy) throw new Refusal('the host finds no address for it');
    return [];
  });
  for (const { address } of addresses) {
    policy.refuseIfDenied({ host: address, port: peer.port });
    if (access.mayBePrivate || (await isPublic(address))) continue;
    const command = `codex-devpod network allow ${ruleFor(peer)}`;
    throw new Refusal(`it leads to a private address. The user can allow that with \`${command}\``);
  }
  if (!proxy) {
    const checked = answerWith(() => Promise.resolve(addresses));
    return connected(connect({ ...peer, lookup: checked, allowHalfOpen: true, noDelay: true }), 'connect');
  }
  const socket = await reachProxy(proxy);
  return staysAtProxy ? socket : tunnelThrough(socket, proxy, peer);
}

/** Opens TLS to the peer over a connection, and checks its certificate as the host would. */
export function secure(socket: Socket, { host }: Peer): Promise<Socket> {
  return connected(connectSecurely({ socket, host, servername: isIP(host) ? '' : host }), 'secureConnect');
}

async function addressesOf(host: string): Promise<LookupAddress[]> {
  return lookup(THIS_MACHINE.includes(host) ? 'localhost' : host, { all: true });
}

async function reachProxy({ hostname, port, protocol }: URL): Promise<Socket> {
  const isSecure = protocol === 'https:';
  const peer = { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) || (isSecure ? 443 : 80) };
  const socket = await connected(connect({ ...peer, allowHalfOpen: true, noDelay: true }), 'connect');
  return isSecure ? secure(socket, peer) : socket;
}

async function tunnelThrough(socket: Socket, proxy: URL, { host, port }: Peer): Promise<Socket> {
  const headers = { host: `${host}:${port}`, ...proxyHeaders(proxy) };
  const asking = request({ method: 'CONNECT', path: headers.host, headers, createConnection: () => socket });
  try {
    const answered = once(asking.end(), 'connect', { signal: AbortSignal.timeout(CONNECT_LIMIT_MS) });
    const [{ statusCode }, , early] = (await answered) as [IncomingMessage, Socket, Buffer];
    if (statusCode !== 200) throw new Error(`it answered ${statusCode}`);
    if (early.length > 0) socket.unshift(early);
    return socket;
  } catch (error) {
    asking.on('error', () => undefined);
    socket.destroy();
    throw new Refusal(`the host's proxy does not reach it: ${messageOf(error)}`);
  }
}

async function connected(socket: Socket, event: 'connect' | 'secureConnect'): Promise<Socket> {
  const limit = setTimeout(() => socket.destroy(new Error('no answer')), CONNECT_LIMIT_MS);
  try {
    await once(
      socket.on('error', () => undefined),
      event,
    );
    return socket;
  } catch (error) {
    throw new Refusal(`the host cannot connect: ${messageOf(error) || 'no connection'}`);
  } finally {
    clearTimeout(limit);
  }
}
