import { beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { RelayFilter } from '../../lib/bridge/remote/relay-filter.ts';
import { user } from '../support/user.ts';

beforeEach(() => void user.warn.mockReset().mockImplementation(() => {}));

function screened(filter, method, params) {
  filter.screen({ id: 1, method, params });
  return params;
}

it("keeps Codex's own variables and the forwarded ones, and names each other once, without its value", () => {
  const filter = new RelayFilter(['WANTED']);
  const own = { CODEX_THREAD_ID: 't', LANG: 'C', LC_ALL: 'C', GIT_PAGER: 'cat', TERM: 'dumb' };
  const start = () => ({
    env: { ...own, WANTED: 'yes', CODEX_API_KEY: 'made-up', AWS_KEY: 'made-up' },
    envPolicy: { inherit: 'all', set: { WANTED: 'yes', LANG: 'made-up', AWS_KEY: 'made-up' } },
  });
  const expected = { env: { ...own, WANTED: 'yes' }, envPolicy: { inherit: 'all', set: { WANTED: 'yes' } } };
  for (const params of [start(), start()]) expect(screened(filter, 'process/start', params)).toEqual(expected);
  const warnings = user.warn.mock.calls.flat();
  expect(warnings.map((text) => /env:(\w+)/.exec(text)[1])).toEqual(['LANG', 'AWS_KEY', 'CODEX_API_KEY']);
  expect(warnings.join()).not.toContain('made-up');
});

it("keeps the protocol's headers, and those whose value is a forwarded variable's", () => {
  vi.stubEnv('WANTED', 'made-up-token');
  onTestFinished(() => void vi.unstubAllEnvs());
  const kept = [
    { name: 'Accept', value: 'text/event-stream' },
    { name: 'mcp-session-id', value: '1' },
    { name: 'Authorization', value: 'Bearer made-up-token' },
    { name: 'X-Key', value: 'made-up-token' },
  ];
  const headers = [...kept, { name: 'Authorization', value: 'Bearer other' }, { name: 'X-Empty', value: '' }];
  expect(screened(new RelayFilter(['WANTED', 'UNSET']), 'http/request', { headers })).toEqual({ headers: kept });
});

it("refuses OAuth exchanges and the workspace's own configuration", () => {
  const filter = new RelayFilter([]);
  const headers = [{ name: 'content-type', value: 'application/x-www-form-urlencoded' }];
  expect(() => screened(filter, 'http/request', { headers })).toThrow('OAuth tokens stay on the host');
  expect(() => screened(filter, 'environmentConfig/read', {})).toThrow('may not configure Codex');
  const greeting = (environmentConfigRead) => ({
    sessionId: 's',
    environmentInfo: { cwd: 'file:///', capabilities: { other: true, environmentConfigRead } },
  });
  expect(filter.screenGreeting(greeting(true))).toEqual(greeting(false));
});

it.each([
  ['{"id":12,"method":"fs/writeFile","params":{}}', true],
  ['{"id":12,"method":"process/start","params":{"argv":["fs/writeFile"]}}', false],
  ['{"params":{"id":1,"method":"fs/writeFile",},"method":"process/start"}', false],
])('lets %s pass unparsed: %s', (text, isPlain) => {
  expect(new RelayFilter([]).isPlainFileWrite(Buffer.from(text))).toBe(isPlain);
});
