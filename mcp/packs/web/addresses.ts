import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';
import { askToAuthorize, valueOf } from '../../../lib/access/credential-store.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { optionalNeed } from '../../frame/needs.ts';

export const ALLOWED_HOSTS = optionalNeed(
  'WEB_ALLOWED_HOSTS',
  'Private hosts that may be fetched, as HOST or HOST:PORT with commas between',
);

/** This address is in a public range, but is each Azure machine's private channel to its platform. */
const AZURE_PLATFORM = '168.63.129.16';
/** A home or a small office usually gets a /56, and shares it out among its networks. */
const SITE_PREFIX_BITS = 56;

/** The parser also turns odd spellings of an address (`0x7f.1`, `2130706433`) into the usual one. */
export function webUrl(given: string, base?: URL): URL {
  const url = URL.parse(given, base?.href);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new Failure('bad-url', `${JSON.stringify(given.slice(0, 200))} is not a web address that can be fetched.`, {
    fix: 'It must start with https:// or http://, and hold no user name or password.',
  });
}

/**
 * Refuses a host with any address that is not public. The look-up that it gives answers with the addresses that were
 * checked, so a connection cannot go to one that DNS names later.
 */
export async function checkedLookup(url: URL, signal: AbortSignal): Promise<LookupFunction> {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  // The name is looked up only when needed, since a proxy may be the only one who knows it.
  if (isAllowed(url)) return answerWith(() => lookup(host, { all: true }));
  const family = isIP(host);
  const addresses = family ? [{ address: host, family }] : await addressesOf(host, signal);
  const verdicts = await Promise.all(addresses.map(({ address }) => isPublic(address)));
  if (verdicts.every(Boolean)) return answerWith(() => Promise.resolve(addresses));
  throw new Failure('not-public', `${url.host} is not on the public internet, so it was not fetched.`, {
    fix: `The user can allow it by naming it in ${ALLOWED_HOSTS.name}.`,
  });
}

async function isPublic(address: string): Promise<boolean> {
  const { default: ipaddr } = await import('ipaddr.js');
  const parsed = ipaddr.parse(address);
  const range = parsed.range();
  // Both kinds of address reach the IPv4 address that they end in. rfc6052 is NAT64.
  if (range === 'ipv4Mapped' || (range === 'rfc6052' && parsed.toByteArray()[5] === 0))
    return isPublic(parsed.toByteArray().slice(12).join('.'));
  const isNeighbour = localNetworks()
    .map((network) => ipaddr.parseCIDR(network))
    .some((network) => network[0].kind() === parsed.kind() && parsed.match(network));
  const isGlobal = parsed.kind() === 'ipv4' || parsed.match(ipaddr.parseCIDR('2000::/3'));
  return range === 'unicast' && isGlobal && !isNeighbour && parsed.toString() !== AZURE_PLATFORM;
}

/** The host's own networks. A router or printer there may have a global address, which only a firewall hides. */
function localNetworks(): string[] {
  return Object.values(networkInterfaces()).flatMap((entries = []) =>
    entries.map(({ address, family, cidr }) => {
      // A tunnel may have no mask, or one that covers everything.
      const bits = Number(cidr?.split('/')[1]) || Infinity;
      return `${address}/${Math.min(bits, family === 'IPv6' ? SITE_PREFIX_BITS : 32)}`;
    }),
  );
}

function isAllowed(url: URL): boolean {
  const entries = valueOf(ALLOWED_HOSTS)?.split(/[\s,]+/) ?? [];
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  return entries.filter(Boolean).some((entry) => {
    const [, host, onlyPort = port] = /^(?:https?:\/\/)?(\[.+\]|[^:/@*]+)(?::(\d+))?\/?$/i.exec(entry) ?? [];
    if (host) return URL.parse(`http://${host}`)?.hostname === url.hostname && onlyPort === port;
    const message = `"${entry}" in ${ALLOWED_HOSTS.name} is not HOST, [IPV6] or HOST:PORT.`;
    throw new Failure('not-set-up', message, { fix: askToAuthorize('web') });
  });
}

async function addressesOf(host: string, signal: AbortSignal): Promise<LookupAddress[]> {
  signal.throwIfAborted();
  const addresses = await new Promise<LookupAddress[]>((settle) => {
    const giveUp = (): void => settle([]);
    signal.addEventListener('abort', giveUp);
    void lookup(host, { all: true })
      .then(settle, giveUp)
      .finally(() => signal.removeEventListener('abort', giveUp));
  });
  signal.throwIfAborted();
  if (addresses.length > 0) return addresses;
  throw new Failure('unknown-host', `Found no address for ${host}.`, {
    fix: "Check the spelling, and the host's connection.",
  });
}

function answerWith(addresses: () => Promise<LookupAddress[]>): LookupFunction {
  return (_host, { all }, callback) =>
    void addresses().then(
      (found) => callback(null, all ? found : (found[0]?.address ?? ''), found[0]?.family),
      (error: Error) => callback(error, []),
    );
}
