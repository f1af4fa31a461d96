import { expect, it, onTestFinished, vi } from 'vitest';
import { BridgePool } from '../../lib/runs/bridge-pool.ts';
import { keepOpenWhile } from '../../lib/system/keep-open.ts';
import { LAUNCH } from '../support/automation.ts';

it('closes an idle bridge only once its work between turns has ended', async () => {
  const state = { isBusy: true, looks: 0, isClosed: false };
  const pool = new BridgePool(async (_launch, cleanup) => {
    keepOpenWhile(cleanup, () => ++state.looks > 0 && state.isBusy);
    cleanup.add(() => (state.isClosed = true));
    return { bridge: { remote: {}, broken: new Promise(() => {}) } };
  }, 5);
  onTestFinished(() => pool.close());
  await pool.use(LAUNCH, async () => {});
  await vi.waitUntil(() => state.looks > 2 || state.isClosed, { timeout: 20_000 });
  expect(state.isClosed).toBe(false);
  state.isBusy = false;
  await vi.waitUntil(() => state.isClosed, { timeout: 20_000 });
});
