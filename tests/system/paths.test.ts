import path from 'node:path';
import { expect, test, vi } from 'vitest';
import { isWithin, statePath } from '../../lib/system/paths.ts';
import { makeHost } from '../support/host.ts';

test('an XDG folder is honoured only when it is absolute', () => {
  const host = makeHost();
  host.enter();
  vi.stubEnv('XDG_STATE_HOME', '/elsewhere');
  expect(statePath('a')).toBe('/elsewhere/codex-devpod/a');
  vi.stubEnv('XDG_STATE_HOME', 'relative');
  expect(statePath('a')).toBe(path.join(host.home, '.local/state/codex-devpod/a'));
});

test.each([
  ['/a/b', true],
  ['/a/b/..c', true],
  ['/a/bc', false],
  ['/a/b/../c', false],
  ['/a', false],
])('%s is within /a/b: %s', (child, expected) => {
  expect(isWithin('/a/b', child)).toBe(expected);
});
