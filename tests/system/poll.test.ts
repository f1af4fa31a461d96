import { expect, it } from 'vitest';
import { poll } from '../../lib/system/poll.ts';

it('looks until it finds something, which may be zero', async () => {
  const answers = [undefined, false, 0, 1];
  expect(await poll(async () => answers.shift(), { limitMs: Infinity, everyMs: 1 })).toBe(0);
});

it('looks once when there is no time, and gives undefined at the limit', async () => {
  expect(await poll(() => 'found', { limitMs: 0 })).toBe('found');
  expect(await poll(() => false, { limitMs: 5, everyMs: 1e9 })).toBeUndefined();
});

it('stops waiting when it is aborted', async () => {
  const stopping = new AbortController();
  const waiting = poll(() => stopping.abort(), { limitMs: Infinity, everyMs: 1e9, signal: stopping.signal });
  await expect(waiting).rejects.toMatchObject({ name: 'AbortError' });
});
