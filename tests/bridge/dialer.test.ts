import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Dialer } from '../../lib/bridge/remote/dialer.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const workspace = () => ({ link: { close: vi.fn(async () => {}) } });
const after = (ms, value) => () => new Promise((resolve) => setTimeout(resolve, ms, value));

async function outcome(dialer) {
  const next = dialer.next().catch(({ code }) => code);
  await vi.advanceTimersByTimeAsync(8000);
  return next;
}

it('is not held up by a call that hangs, and closes it if it gets through later', async () => {
  const [late, quick] = [workspace(), workspace()];
  const dialer = new Dialer(
    vi.fn().mockImplementationOnce(after(60_000, late)).mockImplementationOnce(after(1, quick)),
  );
  expect([await outcome(dialer), await outcome(dialer)]).toEqual(['timeout', quick]);
  dialer.close();
  await vi.advanceTimersByTimeAsync(60_000);
  expect([late.link.close.mock.calls.length, quick.link.close.mock.calls.length]).toEqual([1, 0]);
});

it('gets through on a link where every call is slow', async () => {
  const slow = workspace();
  const dialer = new Dialer(after(20_000, slow));
  expect([await outcome(dialer), await outcome(dialer), await outcome(dialer)]).toEqual(['timeout', 'timeout', slow]);
});

it("gives the latest call's own failure", async () => {
  expect(await outcome(new Dialer(() => Promise.reject({ code: 'not-running' })))).toBe('not-running');
});
