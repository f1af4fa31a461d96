import { z } from 'zod';
import { askToAuthorize, type Need, valueOf } from '../../../lib/access/credential-store.ts';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { errorLine } from '../../frame/results.ts';
import { type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import type { GoogleApi } from './api.ts';
import { grantName, storedGrant } from './grant.ts';
import { API_URL, clientNeeds, type Product, wantedScopes } from './product.ts';

export function googleSetup(product: Product, moreNeeds: Need[] = []): PackSetup {
  const fix = `Run \`codex-devpod tools auth ${product.pack}\`.`;
  return {
    needs: [...clientNeeds(product), ...moreNeeds, API_URL],
    stores: [grantName(product)],
    check() {
      const grant = storedGrant(product);
      if (!grant) return [{ problem: `No one is signed in to ${product.title}.`, fix }];
      const missing = wantedScopes(product).filter((scope) => !grant.scopes.includes(scope));
      return missing.map((scope) => ({ problem: `The sign-in lacks the scope ${scope}.`, fix, isOptional: true }));
    },
    authorize: async (signal) => (await import('./sign-in.ts')).signIn(product, signal),
  };
}

/** These tools only report. The user signs in at a terminal, never through the agent. */
export function accountTools(api: GoogleApi): Tool[] {
  const { title, toolPrefix, pack } = api.product;
  return [
    tool({
      name: `${toolPrefix}_status`,
      description: `Says whether ${title} is ready to use, and what to do if not.`,
      effect: 'reads',
      run: () => accountStatus(api),
    }),
    tool({
      name: `${toolPrefix}_auth_setup`,
      description: `Says how the user signs in to ${title}, if they need to.`,
      input: z.strictObject({
        force_reauth: z.boolean().default(false).describe('Say it even if someone is signed in.'),
      }),
      effect: 'reads',
      async run({ force_reauth: isForced }) {
        const status = await accountStatus(api);
        if (status.ready_to_use && !isForced) return status;
        return { ...status, manual_auth_required: true, instructions: setupSteps(api.product) };
      },
    }),
    tool({
      name: `${toolPrefix}_complete_auth`,
      description: `Says whether the user has finished signing in to ${title}. Never ask them for a code.`,
      input: z.strictObject({
        authorization_code: z.string().max(4096).optional().describe('Leave it out: it is refused.'),
      }),
      effect: 'reads',
      run({ authorization_code: code }) {
        if (!code) return accountStatus(api);
        throw new Failure('usage', 'Codes are not taken in the chat. Nothing was stored.', {
          fix: askToAuthorize(pack),
        });
      },
    }),
  ];
}

export function setupSteps({ title, pack }: Product): string[] {
  return [
    `Enable the ${title} API in a project at https://console.cloud.google.com/apis/library.`,
    'Create a "Desktop app" client at https://console.cloud.google.com/auth/clients. One serves Calendar, Gmail and Drive.',
    'Under Audience, publish the app. As a test user, you would have to sign in every seven days.',
    `Run \`codex-devpod tools auth ${pack}\` in a terminal. It asks for the client's id and secret, then signs you in.`,
  ];
}

export async function accountStatus(api: GoogleApi): Promise<Fields> {
  const needs = clientNeeds(api.product);
  const [hasId, hasSecret] = needs.map((need) => Boolean(valueOf(need)));
  const failure = await api.verify().catch((error: unknown) => {
    if (error instanceof Failure) return error;
    throw error;
  });
  const grant = storedGrant(api.product);
  return {
    client_id_present: hasId,
    client_secret_present: hasSecret,
    missing_config: needs.filter((need) => !valueOf(need)).map(({ name }) => name),
    authenticated: Boolean(grant),
    scopes: grant?.scopes,
    credentials_valid: !failure,
    ready_to_use: !failure,
    next_step: failure && errorLine(failure),
  };
}
