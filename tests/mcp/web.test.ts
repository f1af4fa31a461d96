// SerpAPI's stand-in follows serpapi.com/api-status-and-error-codes and engines/google.json in serpapi/serpapi-mcp.
// Wraith's follows web/routes/apis/api.py in
// kordless/gnosis-wraith (3aa9ff1). Addresses other than the stand-ins' are only ever values: `admit` opens no connection.
import { lookup as resolve } from 'node:dns/promises';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { checkedLookup, webUrl } from '../../mcp/packs/web/addresses.ts';
import { fetchPageText } from '../../mcp/packs/web/fetch.ts';
import { setup } from '../../mcp/packs/web/pack.ts';
import { makeHost } from '../support/host.ts';
import { serveStandIn } from '../support/stand-in.ts';
import { connectAgent } from './setup.ts';

vi.mock('node:dns/promises', async (original) => {
  const dns = await original();
  return { ...dns, lookup: vi.fn(dns.lookup) };
});
vi.mock('node:os', async (original) => ({
  ...(await original()),
  networkInterfaces: () => ({
    eth0: [
      { address: '2a02:1:2:301::5', family: 'IPv6', cidr: '2a02:1:2:301::5/128' },
      { address: '131.111.8.5', family: 'IPv4', cidr: '131.111.8.5/24' },
    ],
    tun0: [{ address: '9.1.1.1', family: 'IPv4', cidr: '9.1.1.1/0' }],
  }),
}));

const { signal } = new AbortController();
const html = (body, type = 'text/html', more = {}) => ({ headers: { 'content-type': type, ...more }, body });
const redirect = (location) => ({ status: 302, headers: { location } });
const resolveTo = (...all) =>
  resolve.mockResolvedValue(all.map((address) => ({ address, family: address.includes(':') ? 6 : 4 })));

beforeEach(() => {
  resolve.mockReset();
  makeHost().enter();
  for (const { name } of setup.needs) vi.stubEnv(name, '');
  for (const name of ['http_proxy', 'HTTP_PROXY', 'no_proxy', 'NO_PROXY']) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

async function setUp(pages = {}) {
  const site = await serveStandIn(({ path }) => (path in pages ? pages[path] : { status: 404 }));
  vi.stubEnv('WEB_ALLOWED_HOSTS', new URL(site.url).host);
  const { call } = await connectAgent({ options: { tools: ['web'] } });
  return { call, site, crawl: (path, more) => call('crawl_url', { url: site.url + path, ...more }) };
}

describe('addresses, as values', () => {
  const check = (host) => checkedLookup(webUrl(`http://${host}/`), signal);
  beforeEach(() => void resolveTo());

  it('refuses what is not public, however it is spelled', async () => {
    const hosts = `127.0.0.1 127.1 0x7f.1 0177.0.0.1 2130706433 １２７.0.0.1 127.0.0.1. 0 10.0.0.1 172.31.0.1 192.168.0.1
      169.254.169.254 168.63.129.16 100.64.0.1 198.18.0.1 192.0.0.1 224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [fe80::1]
      [fd00::1] [fec0::1] [ff02::1] [::ffff:127.0.0.1] [::ffff:a00:1] [::10.0.0.1] [::ffff:0:a00:1] [64:ff9b::a9fe:a9fe]
      [64:ff9b:1::808:808] [2002:7f00:1::] [2001::1] [2001:db8::1]`;
    for (const host of hosts.split(/\s+/))
      await expect(check(host), host).rejects.toThrow('not on the public internet');
    for (const host of ['8.8.8.8', '172.32.0.1', '[2606:4700::1]', '[64:ff9b::808:808]', '[::ffff:8.8.8.8]'])
      await expect(check(host), host).resolves.toBeTypeOf('function');
    for (const url of ['file:///x', 'a.test', 'http://me:pw@a.test'])
      expect(() => webUrl(url)).toThrow('not a web address');
  });

  it("refuses the global addresses of the host's own networks", async () => {
    for (const host of ['[2a02:1:2:301::1]', '[2a02:1:2:3ff::9]', '131.111.8.1', '[::ffff:131.111.8.1]', '9.1.1.1'])
      await expect(check(host), host).rejects.toThrow('not on the public internet');
    for (const host of ['[2a02:1:2:400::1]', '131.111.9.1', '9.1.1.2'])
      await expect(check(host), host).resolves.toBeTypeOf('function');
  });

  it('checks every address of a name, and connects only to those', async () => {
    resolveTo('8.8.8.8', 'fe80::1%eth0');
    await expect(check('a.test')).rejects.toThrow('not on the public');
    resolveTo();
    await expect(check('a.test')).rejects.toThrow('no address for a.test');
    resolveTo('8.8.8.8');
    const lookup = await check('a.test');
    resolveTo('10.0.0.1');
    const used = await new Promise((settle) => lookup('a.test', { all: true }, (_error, found) => settle(found)));
    expect(used).toEqual([{ address: '8.8.8.8', family: 4 }]);
  });

  it('exempts only the hosts and ports that the user names', async () => {
    vi.stubEnv('WEB_ALLOWED_HOSTS', ' https://Wiki.test/ ,a.test:80\n[fd00::1]');
    resolveTo('10.0.0.1');
    for (const host of ['wiki.test:81', 'a.test', '[fd00::1]']) await check(host);
    for (const host of ['x.wiki.test', 'a.test:81']) await expect(check(host)).rejects.toThrow('not on the public');
    vi.stubEnv('WEB_ALLOWED_HOSTS', '*.test');
    await expect(check('a.test')).rejects.toThrow('is not HOST');
  });
});

describe('the built-in fetch', () => {
  it('sends nothing to a server that is not allowed, also after a redirect', async () => {
    const other = await serveStandIn(() => html('Private'));
    const named = other.url.replace('127.0.0.1', 'localhost');
    const { call, crawl } = await setUp({
      '/a': redirect(other.url),
      '/b': redirect(named),
      '/loop': redirect('/loop'),
    });
    await expect(call('raw_html', { url: other.url })).rejects.toThrow('not on the public internet');
    for (const path of ['/a', '/b']) await expect(crawl(path)).rejects.toThrow('not on the public internet');
    expect(other.requests).toEqual([]);
    await expect(crawl('/loop')).rejects.toThrow('more than 10 times');
  });

  it('connects by its own look-up, and checks a name before a proxy hears of it', async () => {
    const site = await serveStandIn(() => html('Hi'));
    const at = (name) => new URL(site.url.replace('127.0.0.1', name));
    vi.stubEnv('WEB_ALLOWED_HOSTS', 'wiki.test');
    resolveTo('127.0.0.1');
    expect((await fetchPageText(at('wiki.test'), signal)).text).toBe('Hi');
    const proxy = await serveStandIn(() => html('Proxied'));
    proxy.server.on('connect', (_request, socket) => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      proxy.server.emit('connection', socket);
    });
    vi.stubEnv('http_proxy', proxy.url.replace('127.0.0.1', 'localhost'));
    resolve.mockClear();
    expect((await fetchPageText(at('wiki.test'), signal)).text).toBe('Proxied');
    expect(resolve).not.toHaveBeenCalled();
    await expect(fetchPageText(at('other.test'), signal)).rejects.toThrow('not on the public internet');
    expect(proxy.requests).toHaveLength(1);
  });

  it('gives Markdown with absolute links, tables and code', async () => {
    const page = `<title>Guide</title><nav>Menu</nav><script>x()</script><h1>Use</h1><a href="../b?x=1">Next</a>
      <table><thead><tr><th>A<th>B<tbody><tr><td>1|2<td><tr><td><td>3</table><pre>a_b\n  c</pre><ol start=3><li>c<li>d</ol>`;
    const { call, crawl, site } = await setUp({ '/': redirect('/docs/a/'), '/docs/a/': html(page) });
    expect(await crawl('/')).toMatchObject({
      untrusted: expect.any(String),
      url: `${site.url}/docs/a/`,
      title: 'Guide',
      markdown: `# Use\n\n[Next](${site.url}/docs/b?x=1)\n\n| A | B |\n| --- | --- |\n| 1\\|2 |  |\n|  | 3 |\n\n~~~~\na_b\n  c\n~~~~\n\n3. c\n4. d`,
    });
    expect((await crawl('/', { markdown_extraction: 'basic' })).markdown).toContain('Menu');
    expect((await call('raw_html', { url: site.url })).html).toBe(page);
  });

  it("reads the page's charset, gzip and plain text", async () => {
    const { crawl } = await setUp({
      '/header': html(Buffer.from([0x80, 0xe9]), 'text/html; charset="ISO-8859-1"'),
      '/meta': html(Buffer.from('<meta charset=shift_jis>\x93\xfa', 'latin1')),
      '/gzip': html(gzipSync('\ufeffé'), 'text/html', { 'content-encoding': 'gzip' }),
      '/json': html('{"a_b":"<i>"}', 'application/json'),
    });
    const pages = await Promise.all(['/header', '/meta', '/gzip', '/json'].map((path) => crawl(path)));
    expect(pages.map(({ markdown }) => markdown)).toEqual(['€é', '日', 'é', '{"a_b":"<i>"}']);
  });

  it('refuses what is past its limits or needs Wraith', async () => {
    const big = Buffer.alloc(6 * 2 ** 20, 'a');
    const { call, crawl, site } = await setUp({
      '/big': html(big),
      '/packed': html(gzipSync(big), 'text/html', { 'content-encoding': 'gzip' }),
      '/deep': html('<div>'.repeat(90_000)),
      '/many': html('<p>'.repeat(100_001)),
      '/pdf': html('%PDF', 'application/pdf'),
      '/silent': undefined,
    });
    const problems = {
      big: '5 MiB',
      packed: '5 MiB',
      deep: '256 elements deep',
      many: '100000 elements',
      pdf: 'not text',
      gone: '404',
    };
    for (const [path, problem] of Object.entries(problems)) await expect(crawl(`/${path}`)).rejects.toThrow(problem);
    await expect(crawl('/silent', { timeout: 1 })).rejects.toThrow('within 1 s');
    await expect(crawl('/', { take_screenshot: true })).rejects.toThrow('need a Wraith server');
    await expect(call('raw_html', { url: site.url, javascript_payload: '1' })).rejects.toThrow('need a Wraith server');
  });

  it('pages a batch and its pages without loss, from one fetch', async () => {
    const text = '"😀" line\n'.repeat(3000);
    const { call, crawl, site } = await setUp({ '/long': html(text, 'text/plain'), '/short': html('Short') });
    const urls = ['/long', '/gone', '/short'].map((path) => site.url + path);
    const { pages, failed } = await call('crawl_batch', { urls });
    expect([failed, pages[1].error, pages[2].markdown]).toEqual([1, expect.stringContaining('404'), 'Short']);
    let [read, part] = [pages[0].markdown, pages[0]];
    while (part.next_offset) read += (part = await crawl('/long', { offset: part.next_offset })).markdown;
    expect(read).toBe(text);
    expect(site.requests).toHaveLength(3);
    const first = await call('crawl_batch', { urls, collate: true, collate_title: 'All' });
    const second = await call('crawl_batch', { urls, collate: true, collate_title: 'All', offset: first.next_offset });
    expect(first.markdown + second.markdown).toMatch(/^# All\n[^]*Not read: .*404[^]*\nShort$/);
    expect((await call('crawl_batch', { urls: Array(50).fill(urls[0]) })).pages).toHaveLength(50);
  });
});

it('reads through Wraith when that is set up', async () => {
  const { call, crawl, site } = await setUp();
  const wraith = await serveStandIn(({ path, headers, json }) => {
    if (headers.authorization !== 'Bearer wraith-token') return { status: 401, json: { success: false } };
    if (json.url.endsWith('/down'))
      return { status: 503, json: { success: false, error: 'net::ERR_CONNECTION_REFUSED' } };
    if (path === '/api/raw') return { json: { success: true, html: '<p>Hi', javascript_result: { sum: '2 -->' } } };
    const screenshot_url = json.screenshot_mode === 'full' ? '/shot.png' : undefined;
    return { json: { success: true, markdown: 'Hi⟨1⟩', references: '⟨1⟩ /next', screenshot_url } };
  });
  expect(await call('crawl_status')).toMatchObject({ crawler: 'built-in' });
  vi.stubEnv('GNOSIS_CRAWL_BASE_URL', wraith.url);
  await expect(crawl('/')).rejects.toThrow(/valid token.*tools auth web/);
  vi.stubEnv('WRAITH_AUTH_TOKEN', 'wraith-token');
  expect(await call('crawl_status')).toMatchObject({ wraith_base_url: wraith.url, wraith_token_present: true });
  expect(await crawl('/', { take_screenshot: true })).toMatchObject({
    markdown: 'Hi⟨1⟩\n\n⟨1⟩ /next',
    screenshot_url: `${wraith.url}/shot.png`,
  });
  expect((await call('raw_html', { url: site.url, javascript_payload: '1+1' })).html).toMatch(
    /^<!-- [^>]*{"sum":"2 --\\u003e"} -->\n<p>Hi/,
  );
  await expect(call('raw_html', { url: site.url, javascript_payload: '1', javascript_enabled: false })).rejects.toThrow(
    'needs JavaScript',
  );
  expect(wraith.requests.at(-1).json).toMatchObject({ javascript_enabled: true, javascript_payload: '1+1' });
  await expect(crawl('/down')).rejects.toThrow('ERR_CONNECTION_REFUSED');
  await expect(call('crawl_url', { url: wraith.url })).rejects.toThrow('not on the public internet');
  expect([site.requests.length, wraith.requests.length]).toEqual([0, 4]);
});

describe('search', () => {
  const ERRORS = {
    nothing: { json: { search_metadata: { status: 'Success' }, error: "Google hasn't returned any results." } },
    broken: { json: { search_metadata: { status: 'Error' }, error: "We couldn't get valid results." } },
    spent: { status: 429, json: { error: 'Your account has run out of searches.' } },
  };
  async function setUpSearch() {
    const { call, site } = await setUp({ '/0': html('<h1>Top</h1>') });
    const { url, requests } = await serveStandIn(({ query }) => {
      if (query.get('api_key') !== 'serp-key-1234') return { status: 401, json: { error: 'Invalid API key.' } };
      if (Object.hasOwn(ERRORS, query.get('q'))) return ERRORS[query.get('q')];
      // Ten a page: the engine has no `num`.
      const start = Number(query.get('start'));
      const all = Array.from({ length: 12 }, (_, at) => ({
        title: `[${at}]`,
        link: `${site.url}/${at}`,
        favicon: 'x',
      }));
      const serpapi_pagination = start + 10 < 12 ? { next: `${url}/search.json?start=${start + 10}` } : {};
      const organic_results = all.slice(start, start + 10);
      return { json: { search_metadata: { status: 'Success' }, organic_results, serpapi_pagination } };
    });
    vi.stubEnv('SERPAPI_BASE_URL', url).stubEnv('SERPAPI_API_KEY', 'serp-key-1234');
    return { call, site, requests, find: (query, more) => call('google_search', { query, ...more }) };
  }

  it('pages without losing a result, and reads the top pages', async () => {
    const { call, find, site, requests } = await setUpSearch();
    expect([(await find('a')).next_start, (await find('a', { num: 3 })).next_start]).toEqual([10, 3]);
    expect(String(requests[0].query)).toBe(String(requests[1].query));
    const { organic_results, next_start } = await find('a', { start: 11 });
    expect([organic_results, next_start]).toEqual([[{ title: '[11]', link: `${site.url}/11` }], undefined]);
    const { markdown, pages } = await call('google_search_markdown', { query: 'a', num: 2, fetch_pages_top_k: 2 });
    expect(markdown).toBe(`1. [\\[0\\]](<${site.url}/0>)\n2. [\\[1\\]](<${site.url}/1>)`);
    expect(pages).toMatchObject([{ markdown: '# Top' }, { error: expect.stringContaining('404') }]);
  });

  it('keeps any query as text', async () => {
    const { find, requests } = await setUpSearch();
    const property = fc.asyncProperty(fc.string({ unit: 'grapheme' }), async (text) => {
      await find(`&engine=${text}#+`);
      expect(requests.at(-1).query.getAll('q')).toEqual([`&engine=${text}#+`]);
    });
    await fc.assert(property, { seed: 7, numRuns: 10 });
  });

  it('tells no results from a failure, and takes no key from the model', async () => {
    const { call, find, requests } = await setUpSearch();
    expect(await find('nothing')).toMatchObject({ organic_results: [], note: expect.stringContaining("hasn't") });
    await expect(find('broken')).rejects.toThrow("couldn't get valid results");
    await expect(find('spent')).rejects.toThrow('run out of searches. Tell the user');
    expect(requests).toHaveLength(3);
    vi.stubEnv('SERPAPI_API_KEY', 'wrong-key');
    await expect(find('a')).rejects.toThrow(/Invalid API key.*tools auth web/);
    vi.stubEnv('SERPAPI_API_KEY', '');
    await expect(call('set_serpapi_key', { text: 'serp-key-1234', persist: true })).rejects.toThrow('tools auth web');
    await expect(call('set_auth_token', { token: 'wraith-token' })).rejects.toThrow('Nothing was stored');
    expect(await call('serpapi_status')).toMatchObject({ serpapi_key_present: false, wraith_token_present: false });
  });
});
