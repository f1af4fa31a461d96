import { type Need, valueOf } from '../../lib/access/credential-store.ts';

export function optionalNeed(name: string, describe: string): Need {
  return { name, describe, isOptional: true };
}

/** A service's address, which the user may replace. `url` gives the one that applies now. */
export function endpointNeed(name: string, what: string, usualUrl: string): Need & { url(): string } {
  const need = optionalNeed(name, `${what}, if not ${usualUrl}`);
  return { ...need, url: () => valueOf(need) ?? usualUrl };
}
