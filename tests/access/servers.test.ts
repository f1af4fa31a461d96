import fc from 'fast-check';
import { expect, it } from 'vitest';
import { NewServers } from '../../lib/access/new-servers.ts';
import { findServers, parseServers } from '../../lib/access/servers.ts';
import { runScript } from '../../lib/link/link.ts';
import { localLink } from '../../lib/link/local-link.ts';

const hex = (port) => port.toString(16).toUpperCase().padStart(4, '0');
const socket = (port, address = '00000000', uid = 1000) =>
  `   0: ${address}:${hex(port)} 00000000:0000 0A 00000000:00000000 00:00000000 00000000  ${uid}        0 ${port} 1 0 100 0`;
const process = (owner, name, ticks) => `process ${owner} 7 (${name}) S ${'0 '.repeat(18)}${ticks} 0`;
const output = (...lines) => [...lines, 'user 1000', process('self', 'sh', 900), ''].join('\n');
const portsOf = (servers) => servers.map(({ port }) => port);

it("reads the servers that a forward can reach, less Codex's own", () => {
  const text = output(
    socket(1),
    socket(2, `${'0'.repeat(24)}01000000`),
    socket(3, '0000000000000000FFFF00000100007F'),
    socket(4, '0B00007F'),
    socket(5, '0100007F'),
    socket(6, '0100007F', 0),
    process('[1]', 'worker', 800),
    process('[1]', 'a) b', 700),
    process('[5]', 'codex', 800),
  );
  expect(portsOf(parseServers(text, true, []))).toEqual([1, 2, 3, 6]);
  expect(parseServers(text, false, [])).toMatchObject([{ program: 'a__b', ageMs: 2000 }, { port: 2 }, { port: 3 }]);
});

it('follows onAutoForward, where a port beats a range and a later entry an earlier one', () => {
  const [ignore, silent] = ['ignore', 'silent'].map((onAutoForward) => ({ onAutoForward }));
  const entries = [
    { portsAttributes: { 1: ignore, 2: ignore, '(a+)+$': ignore }, otherPortsAttributes: ignore },
    { portsAttributes: { 1: { label: 'App' }, '1-3': silent, 4: null } },
    { portsAttributes: 'nonsense' },
  ];
  const servers = parseServers(output(...[1, 2, 3, 4, 5].map((port) => socket(port))), true, entries);
  expect(servers.map(({ port, isSilent }) => `${port} ${isSilent}`)).toEqual(['1 false', '3 true', '4 false']);
});

it("shows only plain characters of a process's name", () => {
  const property = fc.property(fc.string({ unit: 'binary' }), (name) => {
    const [{ program = '' }] = parseServers(output(socket(1), process('[1]', `x${name}`, 1)), true, []);
    expect(program).toMatch(/^[\w.+-]{0,15}$/);
  });
  fc.assert(property, { seed: 1 });
});

it("finds nothing to forward in a workspace that has the host's own network", async () => {
  const connected = { run: (script) => runScript(localLink(), script), workspace: () => ({ abilities: {} }) };
  expect(await findServers(connected)).toBeUndefined();
});

const server = (port, more = {}) => ({ port, inode: String(port), uid: '0', isSilent: false, ...more });

function watching(forwarded = []) {
  const news = new NewServers();
  return (servers, now) => (news.notice(servers, now) ? portsOf(news.choose(servers, forwarded, now)) : 'no look');
}

it('offers a server once, unless it was there before, is forwarded or silent, or has an ephemeral port', () => {
  const look = watching([4]);
  const early = [server(1), server(2, { ageMs: 9000 }), server(3, { ageMs: 1500 }), server(3, { inode: 'six' })];
  expect(look(early, 2000)).toEqual([3]);
  const later = [...early, server(4), server(5, { isSilent: true }), server(40_000), server(6)];
  expect(look(later, 20_000)).toEqual([6]);
  expect(look([...later, server(6, { inode: 'restarted' })], 40_000)).toBe('no look');
});

it('offers three servers at a time, every ten seconds, and ten in all', () => {
  const look = watching();
  look([], 0);
  const flood = Array.from({ length: 1000 }, (_, index) => server(1000 - index));
  const offers = [1, 5, 11, 21, 31, 41].map((second) => look(flood, second * 1000));
  expect(offers).toEqual([[1, 2, 3], 'no look', [4, 5, 6], [7, 8, 9], [10], []]);
});
