import { caller } from '../system/caller.ts';

export interface Proxies {
  http?: string;
  https?: string;
  /** The hosts that are reached directly, as in `NO_PROXY`. */
  exempt: string;
}

/** The proxies that the caller's variables name, in either letter case. Each address has a scheme. */
export function callerProxies({ skipsSocksFallback = false } = {}): Proxies {
  const { env } = caller();
  const variable = (name: string): string | undefined => env[name] || env[name.toUpperCase()] || undefined;
  const address = (name: string): string | undefined => variable(name)?.replace(/^(?!.*:\/\/)/, 'http://');
  const fallback = skipsSocksFallback && /^socks/i.test(address('all_proxy') ?? '') ? undefined : address('all_proxy');
  return {
    http: address('http_proxy') ?? fallback,
    https: address('https_proxy') ?? fallback,
    exempt: variable('no_proxy') ?? '',
  };
}
