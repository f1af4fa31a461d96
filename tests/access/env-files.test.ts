import { expect, it } from 'vitest';
import { envFiles } from '../../lib/access/env-files.ts';
import { makeHost } from '../support/host.ts';

const lines = (prefix, count, value = '') =>
  Array.from({ length: count }, (_, index) => `${prefix}${index}=${value}\n`).join('');
const LONG = 'x'.repeat(100_000);

it.each([
  [/more than 5000 variables in \.env, \.env\.local/, lines('A', 5000), lines('B', 1)],
  [/B0 is too long/, '', lines('B', 1, 'é'.repeat(2 ** 16))],
  [/take more than 1 MiB/, lines('A', 6, LONG), lines('B', 6, LONG)],
])('refuses variables that a shell cannot start with: %s', (message, shared, local) => {
  const { root, write } = makeHost();
  write({ '.env': shared, '.env.local': local });
  expect(() => envFiles(root, ['development'])).toThrow(message);
});

it('counts a variable once, however many files set it', () => {
  const { root, write } = makeHost();
  write({ '.env': lines('A', 5000), '.env.local': lines('A', 5000, 'local') });
  expect(Object.values(envFiles(root, ['development']).environment)).toEqual(Array(5000).fill('local'));
});
