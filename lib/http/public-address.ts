import type { LookupAddress } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';

/** This address is in a public range, but is each Azure machine's private channel to its platform. */
const AZURE_PLATFORM = '168.63.129.16';
/** A home or a small office usually gets a /56, and shares it out among its networks. */
const SITE_PREFIX_BITS = 56;

export async function isPublic(address: string): Promise<boolean> {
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

/** A look-up that answers with addresses that have been checked. */
export function answerWith(addresses: () => Promise<LookupAddress[]>): LookupFunction {
  return (_host, { all }, callback) =>
    void addresses().then(
      (found) => callback(null, all ? found : (found[0]?.address ?? ''), found[0]?.family),
      (error: Error) => callback(error, []),
    );
}
