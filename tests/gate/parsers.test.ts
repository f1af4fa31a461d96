import { decode, encode } from 'dns-packet';
import fc from 'fast-check';
import { Duplex, PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { expect, it } from 'vitest';
import { repositoryIn } from '../../lib/gate/credentials.ts';
import { proxyFor } from '../../lib/gate/dial.ts';
import { subjectsOf } from '../../lib/gate/github/graphql-scope.ts';
import { FLUSH, packet, parsePush } from '../../lib/gate/github/packets.ts';
import { Refusal } from '../../lib/gate/grant.ts';
import { serverNameIn } from '../../lib/gate/hello.ts';
import { maskingStream } from '../../lib/gate/masking.ts';
import { MOST_NAMES, Names } from '../../lib/gate/names.ts';
import { isPublic } from '../../lib/http/public-address.ts';
import { wayOutOf } from '../../lib/runtimes/devcontainer/seal.ts';
import { isHostName, matches, parseRule, ruleText } from '../../lib/settings/host-rules.ts';

const SEED = { seed: 17, numRuns: 200 };
const name = fc.domain().filter(isHostName);
const cuts = fc.array(fc.nat(600), { maxLength: 5 });
const inPieces = (bytes, at) =>
  [0, ...at.toSorted((a, b) => a - b)]
    .map((from, index, all) => bytes.subarray(from, all[index + 1]))
    .filter(({ length }) => length);

it.each([
  [' HTTPS://Example.COM./ ', 'example.com'],
  ['\uFEFF*.bücher.example:8443\r', '*.xn--bcher-kva.example:8443'],
  ['10.0.0.5:*', '10.0.0.5:*'],
  ['*', '*'],
  ...[
    '',
    'a b',
    'a.com/path',
    'a.com:0',
    'a.com:70000',
    'a.*.com',
    '*a.com',
    '*.1.2.3.4',
    '0x7f.1',
    'a@b.com',
    'a\0.com',
  ].map((bad) => [bad, undefined]),
])('reads the rule %j as %j', (typed, expected) => {
  const rule = parseRule(typed);
  expect(rule && ruleText(rule)).toBe(expected);
});

it('matches a wildcard below its name only, and a rule with no port on the web alone', () => {
  const holds = (base, label) => {
    const fits = (rule, host, port = 443, action = 'allow') => matches(parseRule(rule), { host, port }, action);
    expect(
      [`${label}.${base}`, base, label + base, `${base}.${label}x`].map((host) => fits(`*.${base}`, host)),
    ).toEqual([true, false, false, false]);
    expect([fits(base, base, 22), fits(base, base, 22, 'deny'), fits(`${base}:22`, base)]).toEqual([
      false,
      true,
      false,
    ]);
  };
  fc.assert(
    fc.property(
      name.filter((one) => one.length < 200 && !one.includes('--')),
      fc.stringMatching(/^[a-z]{1,9}$/),
      holds,
    ),
    SEED,
  );
});

it('counts no address of the host, its network or a cloud platform as public', async () => {
  const others = [
    '127.0.0.1',
    '0.0.0.0',
    '10.1.2.3',
    '172.17.0.1',
    '192.168.1.1',
    '100.64.0.1',
    '169.254.169.254',
    '168.63.129.16',
  ];
  for (const address of [...others, '198.18.0.1', '::1', 'fe80::1', 'fd00::1', '::ffff:10.0.0.1', '64:ff9b::7f00:1'])
    expect(await isPublic(address), address).toBe(false);
  expect(await isPublic('93.184.215.7')).toBe(true);
});

const newNames = () => new Names({ hostname: 'box', addressesOf: async () => [] });
const ask = async (names, asked) =>
  decode(await names.answer(encode({ type: 'query', id: 7, questions: [{ type: 'A', name: asked }] })));

it('gives each name an address that tells it, and none to a name that hides other bytes', async () => {
  const names = newNames();
  const tells = async (asked) =>
    void expect(names.nameOf((await ask(names, asked.toUpperCase())).answers[0].data)).toBe(asked);
  await fc.assert(
    fc.asyncProperty(
      name.filter((one) => !/localhost|arpa/.test(one)),
      tells,
    ),
    SEED,
  );
  for (const asked of ['leak.test\0.site.test', 'a b.test', 'a/b.test', 'a:1.test', '127.1', 'é.test'])
    expect(await ask(names, asked)).toMatchObject({ rcode: 'NXDOMAIN', answers: [] });
  const query = encode({ type: 'query', id: 1, questions: [{ type: 'A', name: 'site.test' }] });
  const survives = async (at, byte) => {
    const answer = await names.answer(Buffer.from(query).fill(byte, at, at + 1));
    for (const { data } of answer ? decode(answer).answers : []) expect(isHostName(names.nameOf(data))).toBe(true);
  };
  await fc.assert(fc.asyncProperty(fc.nat(query.length - 1), fc.nat(255), survives), SEED);
});

it('forgets the oldest name past its limit, and never takes that address for another', async () => {
  const names = newNames();
  const [{ data }] = (await ask(names, 'first.test')).answers;
  for (let count = 0; count < MOST_NAMES; count++) await ask(names, `n${count}.test`);
  expect(names.nameOf(data)).toBeUndefined();
});

it('finds the name in a TLS hello however it is cut, leaves the bytes, and finds none in other bytes', async () => {
  const helloFor = (servername) =>
    new Promise((resolve) => connect({ servername, socket: new Duplex({ read() {}, write: resolve }) }));
  const finds = async (servername, at) => {
    const hello = await helloFor(servername);
    const client = new PassThrough();
    const found = serverNameIn(client);
    for (const piece of inPieces(hello, at))
      await new Promise((resolve) => client.write(piece, () => setImmediate(resolve)));
    expect([await found, client.read()]).toEqual([servername, hello]);
  };
  await fc.assert(fc.asyncProperty(name, cuts, finds), { ...SEED, numRuns: 40 });
  const findsNone = async (bytes) =>
    void expect(
      await serverNameIn(new PassThrough().end(Buffer.concat([Buffer.from([22, 3, 1]), bytes]))),
    ).toBeUndefined();
  await fc.assert(fc.asyncProperty(fc.uint8Array({ maxLength: 300 }), findsNone), SEED);
});

it('names the size of a TLS hello that is too large', async () => {
  const ALPNProtocols = Array.from({ length: 400 }, (_, index) => String(index).padStart(100));
  const client = new PassThrough();
  const write = (bytes, _, done) => {
    for (let at = 0; at < bytes.length; at += 1000) client.write(bytes.subarray(at, at + 1000));
    done();
  };
  const found = serverNameIn(client);
  connect({ servername: 'site.test', ALPNProtocols, socket: new Duplex({ read() {}, write }) });
  await expect(found).rejects.toThrow('at most 32 kB');
});

it('sees every ref of a push or refuses it, and waits for the end of the list', () => {
  const id = fc.stringMatching(/^[0-9a-f]{40}$/);
  const update = fc.record(
    { from: id, to: id, ref: fc.stringMatching(/^refs\/[!-~]{1,30}$/) },
    { noNullPrototype: true },
  );
  const sees = (updates, at, byte) => {
    const lines = updates.map(({ from, to, ref }, index) =>
      packet(`${from} ${to} ${ref}${index ? '' : '\0 report-status'}\n`),
    );
    const list = Buffer.from(lines.join('') + FLUSH, 'latin1');
    expect(parsePush(Buffer.concat([list, Buffer.from('PACK')])).updates).toEqual(updates);
    expect(parsePush(list.subarray(0, at % list.length))).toBeUndefined();
    try {
      parsePush(Buffer.from(list).fill(byte, at % list.length, (at % list.length) + 1));
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
    }
  };
  fc.assert(fc.property(fc.array(update, { minLength: 1, maxLength: 5 }), fc.nat(), fc.nat(255), sees), SEED);
  expect(() => parsePush(Buffer.from(packet('push-cert\0 report-status') + FLUSH))).toThrow('may not be signed');
});

it('masks a secret wherever a reply is cut', async () => {
  const masks = async (parts, at) => {
    const reply = parts.join('');
    const shown = await text(Readable.from(inPieces(Buffer.from(reply), at)).pipe(maskingStream(['walrus-41'])));
    expect(shown).toBe(reply.replaceAll('walrus-41', '*********'));
  };
  const part = fc.constantFrom('walrus-41', 'wal', 'rus-41', 'w', ' é ');
  await fc.assert(fc.asyncProperty(fc.array(part), fc.array(fc.nat(40)), masks), SEED);
});

it('finds where a GraphQL request starts, and refuses one that leaves from there', () => {
  const inOurs = (fields) => `query($o: String = "our") { repository(owner: $o, name: "shop") { ${fields} } }`;
  expect(subjectsOf(inOurs('issue(number: 1) { body author { login } }'), {})).toEqual({
    repositories: ['our/shop'],
    ids: [],
  });
  expect(subjectsOf(inOurs('id'), { o: 'their' }).repositories).toEqual(['their/shop']);
  for (const query of [
    inOurs('owner { repositories(first: 9) { nodes { name } } }'),
    inOurs('issue(number: 1) { author { ... on User { pullRequests { nodes { body } } } } }'),
    `${inOurs('parent { ...Leak }')} fragment Leak on Repository { ...Leak issues { nodes { body } } }`,
    inOurs('id: tempCloneToken'),
    '{ search(query: "x", type: ISSUE) { issueCount } }',
    '{ viewer { repository(name: "other") { id } } }',
    '{ repository(owner: "their", owner: "our", name: "shop") { id } }',
    'mutation { mergePullRequest(input: { pullRequestId: "1" }) { clientMutationId } }',
    '{',
  ])
    expect(() => subjectsOf(query, {}), query).toThrow(Refusal);
});

it("knows a remote's repository, a proxy's exemptions, and a container that could get out", () => {
  const remotes = [
    'git@github.com:Our/Shop.git',
    'https://me@github.com/our/shop/',
    'ssh://git@github.com:22/our/shop',
    'https://github.com.leak.test/our/shop',
  ];
  expect(remotes.map((remote) => repositoryIn(remote, 'github.com'))).toEqual([
    ...Array(3).fill('our/shop'),
    undefined,
  ]);
  const proxies = { https: 'http://proxy:8080', exempt: '.a.test, b.test:22' };
  const peers = [
    ['x.a.test', 443],
    ['b.test', 22],
    ['b.test', 443],
    ['xa.test', 443],
  ];
  expect(peers.map(([host, port]) => proxyFor(proxies, { host, port })?.host)).toEqual([
    undefined,
    undefined,
    'proxy:8080',
    'proxy:8080',
  ]);
  const wayOut = (settings, binds = []) =>
    wayOutOf({ name: 'app', binds }, { HostConfig: { NetworkMode: 'container:db', PidMode: '', ...settings } }, [
      { id: '1', name: 'db' },
    ]);
  expect(wayOut({ CapAdd: ['SYS_PTRACE'] })).toBeUndefined();
  for (const settings of [
    { Privileged: true },
    { CapAdd: ['CAP_SYS_ADMIN'] },
    { NetworkMode: 'host' },
    { NetworkMode: 'container:vpn' },
    { PidMode: 'host' },
  ])
    expect(wayOut(settings)).toMatch(/^app /);
  for (const source of ['/var/run/docker.sock', '/run', '/']) expect(wayOut({}, [{ source }])).toMatch(/^app mounts/);
});
