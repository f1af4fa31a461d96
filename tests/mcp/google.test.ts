import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { credentialsFile, storeValues } from '../../lib/access/credential-store.ts';
import { GMAIL } from '../../mcp/packs/gmail/account.ts';
import { signIn } from '../../mcp/packs/google/sign-in.ts';
import { PACKS } from '../../mcp/packs/registry.ts';
import { CLIENT, failing, scopeOf, serveGoogle } from '../support/google.ts';
import { user } from '../support/user.ts';

const labels = { 'labels.list': () => ({ json: { labels: [] } }) };
const setupOf = async (pack) => (await PACKS[pack].load()).setup;

/** Plays the user, up to the address that Google sends their browser to. */
async function consent(google, start) {
  let said = '';
  const spy = vi.spyOn(process.stderr, 'write').mockImplementation((text) => Boolean((said += text)));
  onTestFinished(() => spy.mockRestore());
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const done = start(stop.signal);
  done.catch(() => undefined);
  await vi.waitUntil(() => said.includes('/o/oauth2/v2/auth'), { timeout: 20_000, interval: 5 });
  const query = (google.consent = new URL(/http\S+/.exec(said)[0]).searchParams);
  google.scopes = query.get('scope').split(' ');
  return { done, stop, said: () => said, back: `${query.get('redirect_uri')}/?state=${query.get('state')}` };
}

it.each([
  [
    'calendar',
    'gcal',
    ['calendar.events', 'calendar.calendarlist.readonly', 'calendar.freebusy', 'calendar.events.freebusy'],
  ],
  ['gmail', 'gmail', ['gmail.modify']],
  ['drive', 'gdrive', ['drive']],
])('signs in to %s with only its scopes, which a running session notices', async (pack, prefix, scopes) => {
  const google = await serveGoogle({});
  const [{ call }, setup] = [await google.connect(pack), await setupOf(pack)];
  expect(setup.check()).toMatchObject([{ fix: `Run \`codex-devpod tools auth ${pack}\`.` }]);
  expect(await call(`${prefix}_auth_setup`)).toMatchObject({ authenticated: false, manual_auth_required: true });
  await expect(call(`${prefix}_complete_auth`, { authorization_code: '4/code' })).rejects.toThrow('Nothing was stored');
  expect(google.requests).toEqual([]);

  const { done, back } = await consent(google, setup.authorize);
  expect(google.scopes).toEqual(scopes.map(scopeOf));
  expect((await fetch(`${back}0&code=other`)).status).toBe(400);
  expect(await (await fetch(`${back}&code=4%2Fcode`)).text()).toContain('close this tab');
  await done;

  expect(setup.check()).toEqual([]);
  const status = await call(`${prefix}_status`);
  expect(status).toMatchObject({ ready_to_use: true, missing_config: [] });
  expect(await call(`${prefix}_complete_auth`)).toEqual(status);
  expect(await call(`${prefix}_auth_setup`)).toEqual(status);
  expect((await call(`${prefix}_auth_setup`, { force_reauth: true })).instructions.at(-1)).toContain(`auth ${pack}`);
  expect(readFileSync(credentialsFile(), 'utf8')).not.toContain('ya29');
});

it('takes a pasted address, and asks for the whole mailbox after an opt-in', async () => {
  const google = await serveGoogle({});
  vi.stubEnv('GOOGLE_GMAIL_PERMANENT_DELETE', 'Yes');
  user.canAsk.mockReturnValueOnce(true);
  let paste;
  user.askText.mockResolvedValueOnce('4/code').mockReturnValueOnce(new Promise((resolve) => (paste = resolve)));
  const { done, back, said } = await consent(google, (signal) => signIn(GMAIL, signal));
  paste(` "${back}&code=4/code" `);
  await done;
  expect(said()).toContain("not this sign-in's address");
  expect(google.scopes).toContain('https://mail.google.com/');
  expect((await setupOf('gmail')).check()).toEqual([]);
});

it('withdraws its question for the address once the browser has come back', async () => {
  const google = await serveGoogle({});
  user.canAsk.mockReturnValueOnce(true);
  user.askText.mockReturnValueOnce(new Promise(() => undefined));
  const { done, back } = await consent(google, (signal) => signIn(GMAIL, signal));
  const [, { signal }] = user.askText.mock.lastCall;
  expect(signal.aborted).toBe(false);
  await fetch(`${back}&code=4%2Fcode`);
  await done;
  expect(signal.aborted).toBe(true);
});

it.each([
  ['is denied', 'error=access_denied', 'access_denied'],
  ['lacks a scope', 'code=4/code', 'not granted: https://www.googleapis.com/auth/calendar.events.freebusy'],
  ['is cancelled', '', 'aborted'],
])('stores nothing of a sign-in that %s', async (_case, answer, message) => {
  const google = await serveGoogle({});
  const setup = await setupOf('calendar');
  const { done, back, stop } = await consent(google, setup.authorize);
  google.scopes.pop();
  await (answer ? fetch(`${back}&${answer}`) : stop.abort());
  await expect(done).rejects.toThrow(message);
  expect(setup.check()).toHaveLength(1);
});

it('refreshes once for calls at once, again when the token is refused or old, and explains a revocation', async () => {
  const google = await serveGoogle(labels);
  await google.grant('gmail', ['gmail.modify']);
  const { call } = await google.connect('gmail');
  const refreshesAfterCalls = async () => {
    await Promise.all([1, 2, 3].map(() => call('gmail_list_labels')));
    return google.requests.filter(({ path }) => path === '/token').length;
  };
  expect(await refreshesAfterCalls()).toBe(1);
  google.accessTokens = [];
  expect(await refreshesAfterCalls()).toBe(2);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await refreshesAfterCalls()).toBe(3);

  Object.assign(google, { accessTokens: [], refreshToken: '1//another-token' });
  await expect(call('gmail_list_labels')).rejects.toThrow(/expired or was revoked.*tools auth gmail/);
  expect(await call('gmail_status')).toMatchObject({ authenticated: true, credentials_valid: false });
  await google.grant('gmail', ['gmail.modify']);
  expect(await call('gmail_list_labels')).toEqual({ labels: [] });
});

it("uses another pack's client, and no sign-in that was given to a different one", async () => {
  const google = await serveGoogle(labels);
  await google.grant('gmail', ['gmail.modify']);
  const { call } = await google.connect('gmail');
  for (const name of ['GOOGLE_CLIENT_ID', 'GOOGLE_CLIENT_SECRET']) vi.stubEnv(name, undefined);
  expect((await call('gmail_status')).missing_config).toEqual(['GOOGLE_GMAIL_CLIENT_ID', 'GOOGLE_GMAIL_CLIENT_SECRET']);
  await storeValues({ GOOGLE_DRIVE_CLIENT_ID: CLIENT.id, GOOGLE_DRIVE_CLIENT_SECRET: CLIENT.secret });
  expect(await call('gmail_list_labels')).toEqual({ labels: [] });
  vi.stubEnv('GOOGLE_GMAIL_CLIENT_ID', '2.apps.googleusercontent.com');
  await expect(call('gmail_list_labels')).rejects.toThrow('No one is signed in to Gmail');
});

it("words Google's errors, without the token", async () => {
  let reason;
  const google = await serveGoogle({ 'labels.list': ({ headers }) => failing(403, reason, headers.authorization) });
  await google.grant('gmail', ['gmail.modify']);
  const { call } = await google.connect('gmail');
  const fixes = {
    accessNotConfigured: 'enable the Gmail API',
    insufficientPermissions: 'tools auth gmail',
  };
  for (reason of Object.keys(fixes))
    await expect(call('gmail_list_labels')).rejects.toThrow(new RegExp(`Bearer \\[hidden\\]\\. .*${fixes[reason]}`));
});
