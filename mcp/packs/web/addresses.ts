import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { askToAuthorize, valueOf } from '../../../lib/access/credential-store.ts';
import { answerWith, isPublic } from '../../../lib/http/public-address.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { optionalNeed } from '../../frame/needs.ts';
import { checkUrl } from '../../frame/url-check.ts';

export const ALLOWED_HOSTS = optionalNeed(
  'WEB_ALLOWED_HOSTS',
  'Private hosts that may be fetched, as HOST or HOST:PORT with commas between',
);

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
  await checkUrl(url);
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
