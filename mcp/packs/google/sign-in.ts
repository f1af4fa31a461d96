import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { requiredValue, storeValues } from '../../../lib/access/credential-store.ts';
import { caller } from '../../../lib/system/caller.ts';
import { withDeadline } from '../../../lib/system/deadline.ts';
import { askText, canAsk, note, warn } from '../../../lib/system/dialog.ts';
import { sha256 } from '../../../lib/system/digest.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { printable } from '../../../lib/system/printable.ts';
import { startAndLeave } from '../../../lib/system/processes.ts';
import { newToken } from '../../../lib/system/secrets.ts';
import { type Grant, grantName, requestTokens } from './grant.ts';
import { clientNeeds, googleUrl, type Product, wantedScopes } from './product.ts';

const WAIT_MINUTES = 10;

/** OAuth for an installed app. If the browser is on another machine, the user pastes the redirect's address. */
export async function signIn(product: Product, signal: AbortSignal): Promise<void> {
  const clientId = requiredValue(clientNeeds(product)[0], product.pack);
  const [state, verifier] = [newToken(), newToken()];
  const fix = `Run \`codex-devpod tools auth ${product.pack}\` again.`;
  const { redirect, answer } = await awaitRedirect(state, signal, fix, (redirect) => {
    const query = new URLSearchParams({
      client_id: clientId,
      redirect_uri: redirect,
      response_type: 'code',
      state,
      code_challenge: sha256(verifier).toString('base64url'),
      code_challenge_method: 'S256',
      access_type: 'offline',
      prompt: 'consent',
      scope: wantedScopes(product).join(' '),
    });
    invite(product, googleUrl('https://accounts.google.com', `/o/oauth2/v2/auth?${query.toString()}`));
  });
  const code = answer.get('code');
  if (!code) throw new Failure('declined', `Google gave no access (${printable(answer.get('error') ?? '')}).`, { fix });

  const form = { grant_type: 'authorization_code', code, code_verifier: verifier, redirect_uri: redirect };
  const { refresh_token: refreshToken, scope } = await requestTokens(product, form, fix, signal);
  const scopes = scope.split(' ');
  const missing = product.scopes.filter((needed) => !scopes.includes(needed));
  if (missing.length > 0) {
    const message = `${product.title} needs access that was not granted: ${missing.join(', ')}.`;
    throw new Failure('not-set-up', message, { fix: `${fix} Tick every box on Google's page.` });
  }
  if (!refreshToken) throw new Failure('bad-answer', 'Google gave no lasting access.', { fix });
  await storeValues({ [grantName(product)]: JSON.stringify({ clientId, refreshToken, scopes } satisfies Grant) });
}

/** `serveOnLoopback` does not fit: a browser brings no bearer token, so `state` is the secret here. */
async function awaitRedirect(
  state: string,
  signal: AbortSignal,
  fix: string,
  start: (redirect: string) => void,
): Promise<{ redirect: string; answer: URLSearchParams }> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const redirect = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const answerIn = (address = ''): URLSearchParams | undefined => {
    const query = new URLSearchParams(/\?([^#\s'"]*)/.exec(address)?.[1]);
    return query.get('state') === state && (query.has('code') || query.has('error')) ? query : undefined;
  };
  const ended = new AbortController();
  const pasted = async (): Promise<URLSearchParams> => {
    for (;;) {
      const address = await askText('The address that your browser ended on', { signal: ended.signal });
      const answer = answerIn(address);
      if (answer) return answer;
      if (address.trim()) warn(`That is not this sign-in's address. Paste all of it, from ${redirect} on.`);
    }
  };
  const answered = new Promise<URLSearchParams>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason as Error), { once: true });
    server.on('request', ({ url }, response) => {
      const answer = answerIn(url);
      if (answer) response.once('close', () => resolve(answer));
      response.writeHead(answer ? 200 : 400, { 'content-type': 'text/plain' });
      response.end(
        answer ? 'You can close this tab, and go back to the terminal.' : 'This is not the sign-in that is open.',
      );
    });
    start(redirect);
    if (canAsk()) pasted().then(resolve, reject);
  });
  const late = (): Failure => new Failure('timeout', `No one signed in within ${WAIT_MINUTES} minutes.`, { fix });
  try {
    return { redirect, answer: await withDeadline(answered, WAIT_MINUTES * 60_000, late) };
  } finally {
    ended.abort();
    server.close().closeAllConnections();
  }
}

function invite({ title }: Product, address: string): void {
  note(`To sign in to ${title}, open:\n\n${address}\n`);
  note('A browser on another machine ends on a page that does not load. Paste its address here.');
  const { DISPLAY, WAYLAND_DISPLAY } = caller().env;
  const opener = process.platform === 'darwin' ? 'open' : (DISPLAY || WAYLAND_DISPLAY) && 'xdg-open';
  if (!opener || !caller().user.isWatching()) return;
  // The address has been shown, so a browser that does not start is no failure.
  startAndLeave(opener, [address]);
}
