import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { fetchJson } from '../../lib/http/download.ts';
import { fetchThrough, send, sendForJson, urlOf } from '../../lib/http/request.ts';
import { actFor, caller } from '../../lib/system/caller.ts';
import { serveStandIn } from '../support/stand-in.ts';
import { anyText, RUNS } from '../system/shells.ts';

const usual = { service: 'Test', signal: new AbortController().signal };

it('reads again after Retry-After, but never sends twice', async () => {
  const times = [];
  const { url, requests } = await serveStandIn(({ method }) =>
    times.push(Date.now()) === 1 || method === 'POST' ? { status: 429, headers: { 'retry-after': '1' } } : { json: 7 },
  );
  expect(await sendForJson({ ...usual, url })).toBe(7);
  expect(times[1] - times[0]).toBeGreaterThan(900);
  const sending = sendForJson({ ...usual, url, method: 'POST', json: {} });
  await expect(sending).rejects.toMatchObject({ code: 'http-429', fix: 'Try again in 1 s.' });
  expect(requests.map(({ method }) => method)).toEqual(['GET', 'GET', 'POST']);
});

it('leaves a long wait to the caller, and warns of a send that got no answer', async () => {
  const { url, requests } = await serveStandIn(({ method, response }) =>
    method === 'GET' ? { status: 503, headers: { 'retry-after': '600' } } : void response.destroy(),
  );
  await expect(sendForJson({ ...usual, url })).rejects.toMatchObject({ fix: 'Try again in 600 s.' });
  const sending = send({ ...usual, url: `${url}?key=hush`, method: 'POST' });
  await expect(sending).rejects.toMatchObject({
    message: expect.not.stringContaining('hush'),
    fix: expect.stringContaining('may have been carried out'),
  });
  expect(requests).toHaveLength(2);
});

it('keeps to its limits of time and size', async () => {
  const { url } = await serveStandIn(({ path }) => (path === '/large' ? { body: 'x'.repeat(2 ** 21) } : undefined));
  await expect(send({ ...usual, url, timeoutMs: 50 })).rejects.toMatchObject({ code: 'timeout' });
  await expect(send({ ...usual, url: `${url}/large`, limitBytes: 2 ** 20 })).rejects.toThrow('larger than 1 MiB');
});

it('takes no login along a redirect to another origin', async () => {
  const other = await serveStandIn(() => ({ json: {} }));
  const { url } = await serveStandIn(() => ({ status: 302, headers: { location: other.url } }));
  const response = await fetchThrough(usual)(url, { headers: { authorization: 'Bearer hush' } });
  expect([response.status, other.requests[0].headers.authorization]).toEqual([200, undefined]);
});

it('goes through the proxy, except to loopback', async () => {
  const [proxy, service] = [await serveStandIn(() => ({})), await serveStandIn(() => ({ json: {} }))];
  const asked = [];
  proxy.server.on('connect', ({ url }, socket) => asked.push(url) && socket.end('HTTP/1.1 403 No\r\n\r\n'));
  for (const name of ['http_proxy', 'https_proxy']) vi.stubEnv(name, proxy.url);
  await send({ ...usual, url: service.url });
  await expect(send({ ...usual, url: 'https://service.invalid', method: 'POST' })).rejects.toThrow('Cannot reach Test');
  vi.unstubAllEnvs();
  expect(asked).toEqual(['service.invalid:443']);
});

it("takes the proxy from the caller's variables, and never from the process's", async () => {
  const [ours, theirs, service] = await Promise.all([0, 1, 2].map(() => serveStandIn(() => ({ json: 7 }))));
  const asked = [];
  for (const [name, { server }] of Object.entries({ ours, theirs })) {
    server.on('connect', (_request, socket) => asked.push(name) && socket.end('HTTP/1.1 403 No\r\n\r\n'));
  }
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ['http_proxy', 'https_proxy']) vi.stubEnv(name, ours.url);
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, undefined);
  expect(await actFor({ ...caller(), env: {} }, () => fetchJson({ url: service.url }, 20_000))).toBe(7);
  await actFor({ ...caller(), env: { HTTPS_PROXY: theirs.url } }, async () => {
    await expect(send({ ...usual, url: 'https://service.invalid', method: 'POST' })).rejects.toThrow('Cannot reach');
    await expect(fetchJson({ url: 'https://service.invalid' }, 20_000)).rejects.toThrow('Cannot fetch');
  });
  expect(asked).toEqual(['theirs', 'theirs']);
});

it('takes a proxy that has no scheme, and that of ALL_PROXY unless it is a SOCKS proxy', async () => {
  const [proxy, service] = await Promise.all([0, 1].map(() => serveStandIn(() => ({ json: 7 }))));
  proxy.server.on('connect', (_request, socket) => socket.end('HTTP/1.1 403 No\r\n\r\n'));
  const { host } = new URL(proxy.url);
  const fetchWith = (env) => actFor({ ...caller(), env }, () => fetchJson({ url: service.url }, 20_000));
  for (const env of [{ http_proxy: host }, { http_proxy: '', HTTP_PROXY: host }, { ALL_PROXY: proxy.url }])
    await expect(fetchWith(env)).rejects.toThrow('403');
  expect(await fetchWith({ ALL_PROXY: `socks5h://${host}` })).toBe(7);
});

it('keeps any text one segment of a path, and one value of a query', async () => {
  const { url, requests } = await serveStandIn(() => ({ json: {} }));
  const property = fc.asyncProperty(anyText, async (text) => {
    if (['', '.', '..'].includes(text)) return void expect(() => urlOf(url)`/a/${text}/b`).toThrow('not a valid id');
    await send({ ...usual, url: urlOf(url)`/a/${text}/b`, query: { q: text } });
    const { path, query } = requests.at(-1);
    expect([path.split('/').map(decodeURIComponent), [...query]]).toEqual([['', 'a', text, 'b'], [['q', text]]]);
  });
  await fc.assert(property, { ...RUNS, examples: [['..'], ['%2e%2e'], ['a/../b?c#d']] });
});
