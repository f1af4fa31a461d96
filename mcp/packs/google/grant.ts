import {
  askToAuthorize,
  keepSecret,
  requiredValue,
  storedValues,
  valueOf,
} from '../../../lib/access/credential-store.ts';
import { sendForJson } from '../../../lib/http/request.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { clientNeeds, googleUrl, type Product } from './product.ts';

const REFUSALS: Record<string, string> = {
  invalid_grant: 'the sign-in has expired or was revoked. An app whose status is "Testing" keeps one for seven days',
  invalid_client: 'the client id or secret is wrong',
};

/** A stored sign-in. Access tokens are never stored. */
export interface Grant {
  clientId: string;
  refreshToken: string;
  scopes: string[];
}

export interface Tokens {
  access_token: string;
  expires_in: number;
  scope: string;
  refresh_token?: string;
}

export function grantName({ variablePrefix }: Product): string {
  return `${variablePrefix}_GRANT`;
}

/** Also undefined if the grant belongs to another OAuth client, since only that client can use it. */
export function storedGrant(product: Product): Grant | undefined {
  const grant = JSON.parse(storedValues()[grantName(product)] ?? 'null') as Grant | null;
  if (!grant || grant.clientId !== valueOf(clientNeeds(product)[0])) return undefined;
  keepSecret(grant.refreshToken);
  return grant;
}

export function requiredGrant(product: Product): Grant {
  const grant = storedGrant(product);
  if (grant) return grant;
  throw new Failure('not-set-up', `No one is signed in to ${product.title}.`, { fix: askToAuthorize(product.pack) });
}

/** `fix` is the next step if Google refuses. */
export async function requestTokens(
  product: Product,
  form: Record<string, string>,
  fix: string,
  signal: AbortSignal,
): Promise<Tokens> {
  const [id = '', secret = ''] = clientNeeds(product).map((need) => requiredValue(need, product.pack));
  const tokens = await sendForJson<Tokens>(
    {
      service: "Google's sign-in",
      url: googleUrl('https://oauth2.googleapis.com', '/token'),
      method: 'POST',
      body: new URLSearchParams({ ...form, client_id: id, client_secret: secret }),
      isRepeatable: form.grant_type === 'refresh_token',
      signal,
    },
    ({ status, body }) => {
      const { error, error_description: detail } = (body ?? {}) as Record<string, string | undefined>;
      if (status > 403 || typeof error !== 'string') return undefined;
      const reason = REFUSALS[error] ?? detail?.replace(/\.$/, '') ?? error;
      return new Failure('not-set-up', `Google refused access to ${product.title}: ${reason}.`, { fix });
    },
  );
  for (const token of [tokens.access_token, tokens.refresh_token]) keepSecret(token ?? '');
  return tokens;
}
