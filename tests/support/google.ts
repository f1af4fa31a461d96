// Google's APIs. Routes, parameters and the scopes that matter here follow the discovery documents calendar.v3,
// gmail.v1 and drive.v3 in google-api-python-client 2.204.1; the sign-in follows RFC 6749 and RFC 7636.
import { createHash } from 'node:crypto';
import { vi } from 'vitest';
import { storeValues } from '../../lib/access/credential-store.ts';
import { PACKS } from '../../mcp/packs/registry.ts';
import { connectAgent } from '../mcp/setup.ts';
import { makeHost } from './host.ts';
import { serveStandIn } from './stand-in.ts';

export const CLIENT = { id: '1.apps.googleusercontent.com', secret: 'GOCSPX-client-secret' };
const EVENTS = '/calendar/v3/calendars/*/events';
const MAIL = '/gmail/v1/users/me';
const FILES = '/drive/v3/files';
const PAGED = 'maxResults pageToken';
const ALL = 'supportsAllDrives';

/** By method: route, a scope that it takes, and parameters that it knows. */
export const METHODS = {
  'calendarList.list': ['GET /calendar/v3/users/me/calendarList', 'calendar.calendarlist.readonly', PAGED],
  'events.list': [`GET ${EVENTS}`, 'calendar.events', `${PAGED} q orderBy singleEvents timeMin timeMax timeZone`],
  'events.get': [`GET ${EVENTS}/*`, 'calendar.events'],
  'events.insert': [`POST ${EVENTS}`, 'calendar.events', 'sendUpdates'],
  'events.patch': [`PATCH ${EVENTS}/*`, 'calendar.events', 'sendUpdates'],
  'events.delete': [`DELETE ${EVENTS}/*`, 'calendar.events', 'sendUpdates'],
  'freebusy.query': ['POST /calendar/v3/freeBusy', 'calendar.freebusy'],
  'messages.list': [`GET ${MAIL}/messages`, 'gmail.modify', `${PAGED} q labelIds includeSpamTrash`],
  'messages.get': [`GET ${MAIL}/messages/*`, 'gmail.modify', 'format metadataHeaders'],
  'messages.send': [`POST ${MAIL}/messages/send`, 'gmail.modify'],
  'messages.trash': [`POST ${MAIL}/messages/*/trash`, 'gmail.modify'],
  'messages.modify': [`POST ${MAIL}/messages/*/modify`, 'gmail.modify'],
  'messages.delete': [`DELETE ${MAIL}/messages/*`, 'https://mail.google.com/'],
  'threads.get': [`GET ${MAIL}/threads/*`, 'gmail.modify', 'format'],
  'drafts.create': [`POST ${MAIL}/drafts`, 'gmail.modify'],
  'labels.list': [`GET ${MAIL}/labels`, 'gmail.modify'],
  'files.list': [`GET ${FILES}`, 'drive', `${ALL} q orderBy pageSize pageToken corpora includeItemsFromAllDrives`],
  'files.get': [`GET ${FILES}/*`, 'drive', `${ALL} alt`],
  'files.export': [`GET ${FILES}/*/export`, 'drive', 'mimeType'],
  'files.create': [`POST ${FILES}`, 'drive', ALL],
  'files.update': [`PATCH ${FILES}/*`, 'drive', `${ALL} addParents removeParents`],
  'files.copy': [`POST ${FILES}/*/copy`, 'drive', ALL],
  'files.delete': [`DELETE ${FILES}/*`, 'drive', ALL],
  'permissions.create': [`POST ${FILES}/*/permissions`, 'drive', `${ALL} sendNotificationEmail`],
  'permissions.list': [`GET ${FILES}/*/permissions`, 'drive', `${ALL} pageSize pageToken`],
  'upload.start': [`POST /upload${FILES}`, 'drive', `${ALL} uploadType`],
  'upload.put': [`PUT /upload${FILES}`, 'drive', 'upload_id'],
};

export const scopeOf = (name) => (name.includes('/') ? name : `https://www.googleapis.com/auth/${name}`);
export const failing = (code, reason, message = reason) => ({
  status: code,
  json: { error: { code, message, errors: [{ domain: 'global', reason, message }] } },
});
export const notFound = failing(404, 'notFound', 'Not Found');

/** A page as Google gives it. Its token holds only for the same search. */
export function paged(query, name, all, most) {
  const size = Number(query.get('maxResults') ?? query.get('pageSize') ?? 100);
  const search = createHash('sha256')
    .update(`${query.get('q')} ${query.get('timeMin')}`)
    .digest('hex')
    .slice(0, 8);
  const [given, from] = (query.get('pageToken') ?? `${search}_0`).split('_');
  if (size > most || given !== search) return failing(400, 'invalid', 'Invalid Value');
  const end = Number(from) + size;
  return {
    json: { [name]: all.slice(Number(from), end), nextPageToken: end < all.length ? `${search}_${end}` : undefined },
  };
}

/** A host with a client, and Google. `handlers` answer by method, and get the path's `ids`. */
export async function serveGoogle(handlers) {
  const host = makeHost();
  host.enter();
  const google = {
    host,
    scopes: [],
    refreshToken: '1//refresh-token',
    accessTokens: [],
    consent: undefined,
    calls: [],
  };

  function token(form) {
    const refuse = (error, status = 400) => ({ status, json: { error, error_description: 'Bad Request' } });
    if (form.get('client_id') !== CLIENT.id || form.get('client_secret') !== CLIENT.secret)
      return refuse('invalid_client', 401);
    const isCode = form.get('grant_type') === 'authorization_code';
    const challenge = createHash('sha256')
      .update(form.get('code_verifier') ?? '')
      .digest('base64url');
    const isValid = isCode
      ? form.get('code') === '4/code' &&
        google.consent.get('code_challenge_method') === 'S256' &&
        google.consent.get('code_challenge') === challenge &&
        google.consent.get('redirect_uri') === form.get('redirect_uri')
      : form.get('refresh_token') === google.refreshToken;
    if (!isValid) return refuse('invalid_grant');
    google.accessTokens.push(`ya29.access-${server.requests.length}`);
    const lasting = isCode && google.consent.get('access_type') === 'offline' && { refresh_token: google.refreshToken };
    return {
      json: { access_token: google.accessTokens.at(-1), expires_in: 3599, scope: google.scopes.join(' '), ...lasting },
    };
  }

  const server = await serveStandIn((request) => {
    const { method, path, query, headers, body } = request;
    if (path === '/token') return token(new URLSearchParams(body.toString()));
    for (const [name, [route, scope, known = '']] of Object.entries(METHODS)) {
      const ids = new RegExp(`^${route.replaceAll('*', '([^/]+)')}$`).exec(`${method} ${path}`)?.slice(1);
      if (!ids) continue;
      if (!google.accessTokens.includes(headers.authorization?.slice('Bearer '.length)))
        return failing(401, 'authError');
      if (!google.scopes.includes(scopeOf(scope))) return failing(403, 'insufficientPermissions');
      const unknown = [...query.keys()].find((key) => !`fields ${known}`.split(' ').includes(key));
      if (unknown) return failing(400, 'invalidParameter', unknown);
      google.calls.push({ name, ...request });
      return handlers[name]({ ...request, ids: ids.map(decodeURIComponent) });
    }
    return notFound;
  });
  const variables = { GOOGLE_API_URL: server.url, GOOGLE_CLIENT_ID: CLIENT.id, GOOGLE_CLIENT_SECRET: CLIENT.secret };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);

  return Object.assign(google, server, {
    last: (name) => google.calls.findLast((call) => call.name === name),
    async grant(pack, names) {
      google.scopes = names.map(scopeOf);
      const [stored] = (await PACKS[pack].load()).setup.stores;
      const { refreshToken, scopes } = google;
      await storeValues({ [stored]: JSON.stringify({ clientId: CLIENT.id, refreshToken, scopes }) });
    },
    connect: (pack, more) => connectAgent({ options: { tools: [pack] }, ...more }),
  });
}

/** Every page of a tool's list. */
export async function pagesOf(call, tool, input = {}) {
  const pages = [await call(tool, input)];
  for (let last; (last = pages.at(-1)).next_page_token ?? last.next_offset;)
    pages.push(await call(tool, { ...input, page_token: last.next_page_token, offset: last.next_offset }));
  return pages;
}
