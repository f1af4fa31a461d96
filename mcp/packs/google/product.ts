import { type Need, valueOf } from '../../../lib/access/credential-store.ts';
import { optionalNeed } from '../../frame/needs.ts';

export const SCOPE = 'https://www.googleapis.com/auth/';
/** One OAuth client may serve every product. */
const CLIENT_PREFIXES = ['GOOGLE', 'GOOGLE_CALENDAR', 'GOOGLE_GMAIL', 'GOOGLE_DRIVE'];

export const API_URL = optionalNeed('GOOGLE_API_URL', "An address that takes the place of all of Google's");

/** One of Google's services. Each has its own sign-in, with its own scopes. */
export interface Product {
  pack: string;
  title: string;
  toolPrefix: string;
  variablePrefix: string;
  origin: string;
  path: string;
  scopes: string[];
  /** Further scopes that the user has opted in to. */
  extraScopes?(): string[];
}

export function wantedScopes(product: Product): string[] {
  return [...product.scopes, ...(product.extraScopes?.() ?? [])];
}

export function clientNeeds({ variablePrefix }: Product): [id: Need, secret: Need] {
  const named = (part: string): Pick<Need, 'name' | 'fallbacks'> => ({
    name: `${variablePrefix}_CLIENT_${part}`,
    fallbacks: CLIENT_PREFIXES.map((prefix) => `${prefix}_CLIENT_${part}`),
  });
  return [
    {
      ...named('ID'),
      describe: 'The id of a "Desktop app" client, from https://console.cloud.google.com/auth/clients',
    },
    { ...named('SECRET'), describe: "That client's secret", isSecret: true },
  ];
}

export function googleUrl(origin: string, path: string): string {
  return (valueOf(API_URL) ?? origin).replace(/\/+$/, '') + path;
}
