import { actFor, caller } from '../../lib/system/caller.ts';
import { trustedFingerprints } from '../../mcp/packs/opencpn/settings.ts';

// The stand-ins follow OpenCPN's source at 01873e32d: model/src/rest_server.cpp, pincode.cpp and cli/console.cpp.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { homedir, tmpdir } from 'node:os';
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { storedValues } from '../../lib/access/credential-store.ts';
import { setup } from '../../mcp/packs/opencpn/pack.ts';
import { makeHost } from '../support/host.ts';
import { serveStandIn } from '../support/stand-in.ts';
import { connectAgent } from './setup.ts';
import { user } from '../support/user.ts';

const { askText } = user;
user.canAsk.mockReturnValue(true);

const GPX = '<gpx version="1.1"><rte><name>Île</name></rte></gpx>';
const PROGRAM = `#!/bin/sh
case "$*" in
  *--get_rest_endpoint) echo http://0.0.0.0:8444 ;;
  *Unknown) echo 'No such plugin available' >&2; exit 2 ;;
  *) printf '<%s>' "$@" ;;
esac`;

function certificate(folder) {
  const args = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out cert';
  execFileSync('openssl', args.split(' '), { cwd: folder, stdio: 'ignore' });
  return { key: readFileSync(`${folder}/key`), cert: readFileSync(`${folder}/cert`) };
}

async function setUp({ answer, typos = 0 } = {}) {
  makeHost().enter();
  const folder = mkdtempSync(`${tmpdir()}/opencpn-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const plotter = { keys: {}, pin: 41, routes: [['a-1', 'To "the" [bay], 2']], result: 0, list: '' };
  const serve = ({ path, query }) => {
    if (path === '/api/get-version') return { body: ' { "version": "5.12.0" }' };
    const [source, key] = [query.get('source'), query.get('apikey')];
    const isPaired = plotter.keys[source] === key;
    if (!isPaired) {
      const hash = createHash('sha256').update(String(++plotter.pin).padStart(4, '0')).digest('hex');
      plotter.keys[source] = key.length < 10 ? 'old kind' : hash.slice(0, 12);
    }
    if (path !== '/api/list-routes')
      return { body: `{"result": ${isPaired ? plotter.result : 5}, "version": 5.12.0}\n` };
    const routes = plotter.routes.map(([guid, name]) => `[ "${guid}", "${name}"]`).join(', ');
    if (isPaired) plotter.list = ` { "version": "5.12.0", "routes": "[${routes}]" }`;
    return { body: plotter.list };
  };
  const { url, requests, server } = await serveStandIn(serve, (listener) =>
    createServer(certificate(folder), listener),
  );
  for (const name of ['opencpn', 'opencpn-cli']) writeFileSync(`${folder}/${name}`, PROGRAM, { mode: 0o755 });
  vi.stubEnv('OPENCPN_REST_BASE', url.replace('http:', 'https:')).stubEnv('PATH', `${folder}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  askText.mockImplementation(async () => (typos-- > 0 ? '9999' : ` ${plotter.pin} `));
  expect(setup.check()).toMatchObject([{ problem: 'It is not paired with OpenCPN.' }]);
  await setup.authorize(new AbortController().signal);
  return { ...(await connectAgent({ options: { tools: ['opencpn'] }, answer })), plotter, requests, server, folder };
}

it('pairs from the PIN, even after a typo, and keeps the settings from the model', async () => {
  const { call, plotter } = await setUp({ typos: 1 });
  expect(setup.check()).toEqual([]);
  expect(await call('opencpn_set_rest_config', { base_url: 'https://other.invalid', api_key: 'x' })).toMatchObject({
    stored: false,
  });
  expect(await call('opencpn_get_rest_config')).toEqual({
    config: { base_url: process.env.OPENCPN_REST_BASE, has_api_key: true, source: storedValues().OPENCPN_REST_SOURCE },
  });
  expect(await call('opencpn_ping')).toEqual({ paired: true, version: '5.12.0' });
  await call('opencpn_list_routes');
  plotter.keys = {};
  expect(await call('opencpn_get_version')).toEqual({ version: '5.12.0' });
  await expect(call('opencpn_get_version', { require_key: true })).rejects.toThrow(/refused the key/);
  await expect(call('opencpn_list_routes')).rejects.toThrow(/refused the key.*tools auth opencpn/);
});

it("sends no byte to another certificate, but follows the host's own OpenCPN through a restart", async () => {
  const { call, server, folder } = await setUp();
  const renewed = certificate(folder);
  server.setSecureContext(renewed);
  let received = 0;
  server.on('secureConnection', (socket) => socket.on('data', (data) => (received += data.length)));
  await expect(call('opencpn_ping')).rejects.toThrow(/not a paired one, so nothing was sent/);
  await vi.waitFor(
    async () => expect(await new Promise((done) => server.getConnections((_, n) => done(n)))).toBe(0),
    10_000,
  );
  expect(received).toBe(0);
  mkdirSync(`${homedir()}/.opencpn`);
  writeFileSync(`${homedir()}/.opencpn/cert.pem`, renewed.cert);
  expect((await call('opencpn_ping')).paired).toBe(true);
  expect(received).toBeGreaterThan(0);
});

it('lists routes in pages, and activates only one that exists', async () => {
  const { call, plotter, requests } = await setUp();
  expect(await call('opencpn_activate_route', { guid: 'A-1' })).toEqual({
    activated: { guid: 'a-1', name: 'To "the" [bay], 2' },
  });
  expect([requests.at(-1).path, requests.at(-1).query.get('guid')]).toEqual(['/api/activate-route', 'a-1']);
  await expect(call('opencpn_activate_route', { guid: 'b' })).rejects.toThrow(/no route b/);
  plotter.routes = Array.from({ length: 600 }, (_, index) => [`guid-${index}`, 'Passage']);
  const first = await call('opencpn_list_routes');
  const second = await call('opencpn_list_routes', { offset: first.next_offset });
  expect([...first.routes, ...second.routes].map(Object.values)).toEqual(plotter.routes);
});

it('sends GPX and messages as they are, and decodes refusals', async () => {
  const { call, plotter, requests } = await setUp();
  await call('opencpn_push_gpx', { gpx_xml: GPX, activate: true });
  const { body, query } = requests.at(-1);
  expect([String(body), query.get('activate'), query.has('force')]).toEqual([GPX, '1', false]);
  const arrives = async (message) => {
    await call('opencpn_send_plugin_message', { plugin_id: 'WMM_VARIATION', message });
    expect(String(requests.at(-1).body)).toBe(message);
  };
  await fc.assert(fc.asyncProperty(fc.string({ unit: 'grapheme' }), arrives), { seed: 7, numRuns: 6 });
  await call('opencpn_send_plugin_message', { plugin_id: 'x', payload: { a: 1 } });
  expect(String(requests.at(-1).body)).toBe('{"a":1}');
  await expect(call('opencpn_push_gpx', { gpx_xml: '<kml/>' })).rejects.toThrow(/whole GPX/);
  for (const [result, message] of [
    [3, /already has/],
    [6, /not parse/],
    [100, /showing a question/],
    [9, /unknown answer/],
  ]) {
    plotter.result = result;
    await expect(call('opencpn_push_gpx', { gpx_xml: GPX })).rejects.toThrow(message);
  }
});

it('runs its programs, with names that cannot become options', async () => {
  const { call, questions } = await setUp();
  const output = async (...args) => (await call(...args)).output;
  expect((await call('opencpn_detect_rest_endpoint')).endpoint).toBe('https://127.0.0.1:8444');
  expect(await output('opencpn_cli_list_plugins', { verbose: true })).toBe('<--verbose><list-plugins>');
  expect(questions).toEqual([]);
  expect(await output('opencpn_quit')).toBe('<--remote><--quit>');
  expect(await output('opencpn_cli_install_plugin', { plugin_name: 'Weather Routing', abi: 'debian:12' })).toBe(
    '<--abi><debian:12><install-plugin><Weather Routing>',
  );
  expect(await output('opencpn_cli_uninstall_plugin', { plugin_name: 'Radar' })).toBe('<uninstall-plugin><Radar>');
  expect(questions).toHaveLength(3);
  await expect(call('opencpn_cli_install_plugin', { plugin_name: 'Unknown' })).rejects.toThrow(/No such plugin/);
  const isRefused = (rest) =>
    expect(call('opencpn_cli_install_plugin', { plugin_name: ` -${rest}` })).rejects.toThrow(/plain name/);
  await fc.assert(
    fc.asyncProperty(fc.string(), async (rest) => void (await isRefused(rest))),
    { seed: 7, numRuns: 10 },
  );
});

it("finds a relative certificate file in the caller's folder", () => {
  const { root, env } = makeHost();
  certificate(root);
  const other = { ...caller(), env: { ...env, OPENCPN_CERT_FILE: 'cert' }, cwd: () => root };
  expect(actFor(other, trustedFingerprints)).toHaveLength(1);
});
