import { valueOf } from '../../../lib/access/credential-store.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { optionalNeed } from '../../frame/needs.ts';
import { requiredGrant } from '../google/grant.ts';
import { type Product, SCOPE } from '../google/product.ts';

const FULL_SCOPE = 'https://mail.google.com/';

export const PERMANENT_DELETE = optionalNeed(
  'GOOGLE_GMAIL_PERMANENT_DELETE',
  '`yes` lets agents delete mail for good, which takes full access to the mailbox',
);

export const GMAIL: Product = {
  pack: 'gmail',
  title: 'Gmail',
  toolPrefix: 'gmail',
  variablePrefix: 'GOOGLE_GMAIL',
  origin: 'https://gmail.googleapis.com',
  path: '/gmail/v1/users/me',
  scopes: [`${SCOPE}gmail.modify`],
  extraScopes: () => (hasOptedIn() ? [FULL_SCOPE] : []),
};

export function checkPermanentDelete(): void {
  if (hasOptedIn() && requiredGrant(GMAIL).scopes.includes(FULL_SCOPE)) return;
  throw new Failure('not-set-up', 'The user has not allowed deleting mail for good. Nothing was deleted.', {
    fix: `Leave \`permanent\` out to use the trash, or ask the user to set ${PERMANENT_DELETE.name}=yes and run \`codex-devpod tools auth gmail\`.`,
  });
}

function hasOptedIn(): boolean {
  return /^(y|yes|true|1)$/i.test(valueOf(PERMANENT_DELETE) ?? '');
}
