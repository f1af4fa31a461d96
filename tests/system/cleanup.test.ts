import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Cleanup } from '../../lib/system/cleanup.ts';

function recorded() {
  const done = [];
  const step = (name) => async () => {
    await nextTurn();
    done.push(name);
  };
  return { cleanup: new Cleanup(), done, step };
}

test('steps run one at a time, in reverse, and once however often it is asked', async () => {
  const { cleanup, done, step } = recorded();
  cleanup.add(() => done.push('first'));
  cleanup.add(step('second'));
  void cleanup.run();
  await cleanup.run();
  expect(done).toEqual(['second', 'first']);
});

test('a step that fails is reported, and the rest still run', async () => {
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const { cleanup, done, step } = recorded();
  cleanup.add(step('first'));
  cleanup.add(() => Promise.reject(new Error('stuck')));
  await cleanup.run();
  expect(done).toEqual(['first']);
  expect(stderr).toHaveBeenCalledWith(expect.stringContaining('Could not clean up: stuck'));
});

test('a step added during the run is part of it', async () => {
  const { cleanup, done, step } = recorded();
  cleanup.add(() => cleanup.add(step('late')));
  await cleanup.run();
  expect(done).toEqual(['late']);
});

test('a step added after the run runs without being asked', async () => {
  const cleanup = new Cleanup();
  await cleanup.run();
  await expect(new Promise((resolve) => cleanup.add(() => resolve('ran')))).resolves.toBe('ran');
});

test('a step that asks for the run again does not let the next one start early', async () => {
  const { cleanup, done, step } = recorded();
  cleanup.add(() => done.push('first'));
  cleanup.add(() => {
    void cleanup.run();
    return step('second')();
  });
  await cleanup.run();
  expect(done).toEqual(['second', 'first']);
});
