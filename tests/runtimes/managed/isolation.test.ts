import { expect, test } from 'vitest';
import { lastingSettings } from '../../../lib/runtimes/managed/isolation.ts';
import { remember } from '../../../lib/workspace/memory.ts';
import { makeHost } from '../../support/host.ts';

test.each([
  [{ network: 'none' }, { network: 'shop', memory: '1g' }, { network: 'none', memory: '1g' }],
  [{ network: 'internal' }, { network: 'default' }, { network: 'internal' }],
  [{ network: 'internal' }, { network: 'none' }, { network: 'none' }],
  [{}, { network: 'internal' }, { network: 'internal' }],
  [{}, { seccomp: '/loose.json', gpus: 'all' }, {}],
  [{}, { seccomp: '/loose.json', gpus: 'all', remember: true }, { seccomp: '/loose.json', gpus: 'all' }],
  [{ gpus: 'all' }, { gpus: 'default' }, {}],
])('after %j, a run with %j leaves %j', (remembered, given, lasting) => {
  const host = makeHost();
  host.enter();
  const key = `managed:${host.root}/app`;
  remember(key, { container: remembered });
  expect(lastingSettings(key, given)).toEqual(lasting);
});
