import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSshAddress } from '../../lib/runtimes/ssh/address.ts';
import { sshTarget } from '../../lib/runtimes/ssh/target.ts';

test.each([
  ['ssh://box', { host: 'box' }],
  ['SSH://Box:/', { host: 'Box', directory: '/' }],
  ['ssh://me@box:2222/srv/app/', { user: 'me', host: 'box', port: 2222, directory: '/srv/app' }],
  ['ssh://me@corp.example@box', { user: 'me@corp.example', host: 'box' }],
  ['ssh://[::1]:22/a', { host: '::1', port: 22, directory: '/a' }],
  ['ssh://[fe80::1%25eth0]', { host: 'fe80::1%eth0' }],
  ['ssh://box/my app/caf%C3%A9/c#?/100%/a@b', { host: 'box', directory: '/my app/café/c#?/100%/a@b' }],
  ['ssh://box:/srv', { host: 'box', directory: '/srv' }],
  ['ssh://box/~/app', { host: 'box', directory: '~/app' }],
  ['ssh://box/~/', { host: 'box' }],
])('reads %s', (text, address) => expect(parseSshAddress(text)).toEqual(address));

test.each([
  ['ssh://', 'not a host name'],
  ['ssh://-oProxyCommand=x', 'not a host name'],
  ['ssh://a%3Bb', 'not a host name'],
  ['ssh://$(x)@box', 'not a user name'],
  ['ssh://::1/app', 'square brackets'],
  ['ssh://box:app', 'not a port number'],
  ['ssh://box:65536', 'not a port number'],
  ['ssh://box/a%00', '%00'],
  ['ssh://me:made-up@box', /^An ssh:\/\/ address cannot hold a password\.$/],
])('refuses %s', (text, message) => expect(() => parseSshAddress(text)).toThrow(message));

test('--user fills in the user, and may not contradict the address', () => {
  expect(parseSshAddress('ssh://box', 'me').user).toBe('me');
  expect(() => parseSshAddress('ssh://you@box', 'me')).toThrow('--user');
});

test('any folder name survives percent-encoding', () => {
  const names = fc.string({ unit: 'grapheme', minLength: 1 }).filter((name) => !/[/\0]/.test(name));
  const survives = (name) => parseSshAddress(`ssh://box/x/${encodeURIComponent(name)}`).directory === `/x/${name}`;
  fc.assert(fc.property(names, survives), { seed: 1 });
});

test('spellings of one folder share a key, and other workspaces do not', async () => {
  const keyOf = async (workspace) => (await sshTarget({ workspace, runtime: 'auto' })).key;
  expect(await keyOf('ssh://box/a b/')).toBe(await keyOf('ssh://box//a%20b'));
  const others = ['ssh://box/a', 'ssh://box/~/a', 'ssh://me@box/a', 'ssh://box:2/a', 'ssh://box2/a'];
  expect(new Set(await Promise.all(others.map(keyOf))).size).toBe(others.length);
});
