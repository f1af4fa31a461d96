import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { localCallIn } from '../../lib/bridge/front/local-command.ts';
import { chosenEncoder } from '../../lib/remory/training/encoder.ts';
import { birthOf } from '../../lib/system/liveness.ts';
import { trainingHost } from '../support/remory-training.ts';
import { PATIENCE } from '../support/terminal.ts';

const statusOf = async ({ remory }) => JSON.parse((await remory('status', '--json')).stdout);
const refused = (status, text) => ({ status, stdout: '', stderr: expect.stringContaining(text) });

describe('remory train and stop', () => {
  it("never take a configured Python from the project's folder", async () => {
    const { host, remory } = await trainingHost();
    host.write({ 'venv/python': `#!/bin/sh\n: >${host.root}/ran\n` }, 0o755);
    host.write({ 'home/.config/codex-devpod/config.toml': 'train-python = "venv/python"\n' });
    expect(await remory('train', '--training-gpus', '2')).toMatchObject(refused(2, 'is not a program'));
    expect(existsSync(`${host.root}/ran`)).toBe(false);
  });

  it('run one worker, which outlives the command and ends when asked', async () => {
    const pool = await trainingHost();
    const { host, root, source, remory, read } = pool;
    const python = pool.install();
    // Neither the folder that we are in nor the training folder may supply the program.
    host.write({ 'remory/__init__.py': 'raise SystemExit(9)' });
    host.write({ [`${root}/config.json`]: { python: '/bin/false', source: root, learning_rate: 0.5 } });
    const train = (gpus = '2, GPU-d') => remory('train', '--train-python', python, '--training-gpus', gpus);
    const outputs = (await Promise.all([train(), train()])).map(({ stdout, stderr }) => stdout + stderr).sort();
    expect(outputs).toEqual([expect.stringContaining('has started'), 'The trainer is already running.\n']);
    const PYTHONPATH = `${source}/src:${source}/training`;
    expect(read('worker.log')).toEqual({ cwd: '/', CUDA_VISIBLE_DEVICES: '', PYTHONPATH });
    expect(read('config.json')).toMatchObject({
      ...{ python, source, gpus: ['GPU-c', 'GPU-d'], learning_rate: 0.5, url: pool.service.url },
      ...{ checkpoint: `${host.root}/base`, target: `${host.root}/actor` },
    });
    expect(await train('3')).toMatchObject(refused(1, 'on other GPUs'));

    const { pid } = read('worker.json');
    host.write({ [`${root}/HOLD`]: '' });
    expect((await remory('stop')).stdout).toContain('will finish its step');
    expect(await statusOf(pool)).toMatchObject({ phase: 'waiting_for_samples', isStopping: true, pid, samples: 1 });
    expect((await remory('train')).stdout).toContain('now goes on');
    expect(read('STOP')).toBeUndefined();
    rmSync(`${root}/HOLD`);

    process.kill(pid, 'SIGKILL');
    expect((await remory()).stdout).toMatch(/Trainer +interrupted\nProgress +step 20/);
    expect((await remory('train', '--train-python', python)).stdout).toContain('has started');
    await remory('stop');
    await expect.poll(() => birthOf(read('worker.json').pid), PATIENCE).toBeUndefined();
    expect(await statusOf(pool)).toMatchObject({ phase: 'stopped', isRunning: false, pid: null });
  });

  it("know a worker of Remory's launcher or of another machine, and are not fooled by a reused id", async () => {
    const pool = await trainingHost();
    const { pid } = process;
    const isRunning = async (worker) => {
      pool.host.write({ [`${pool.root}/worker.json`]: worker, [`${pool.root}/status.json`]: { phase: 'training' } });
      return (await statusOf(pool)).isRunning;
    };
    expect(await isRunning({ pid, start: birthOf(pid).split(' ').at(-1) })).toBe(true);
    expect(await isRunning({ pid, start: '-1' })).toBe(false);
    expect(await isRunning({ pid: 2 ** 30, host: 'elsewhere.invalid' })).toBe(true);
  });

  it('say why they cannot train', async () => {
    const pool = await trainingHost();
    const { host, root, remory } = pool;
    const python = pool.install();
    const train = (gpus, ...more) => remory('train', '--training-gpus', gpus, ...more);
    host.write({ [`${root}/config.json`]: { python, max_steps: 0 } });
    expect(await remory('train')).toMatchObject(refused(2, 'No GPUs are set aside'));
    expect(await train('7')).toMatchObject(refused(2, 'no GPU "7"'));
    expect(await train('1,2')).toMatchObject(refused(2, 'The service is using GPU-b'));
    expect(await train('2')).toMatchObject(refused(2, 'Give --train-python'));
    expect(await train('2', '--train-python', 'false')).toMatchObject(refused(1, "does not have Remory's trainer"));
    expect(existsSync(`${root}/worker.log`)).toBe(false);
    expect(await train('2', '--train-python', python)).toMatchObject(refused(1, 'as it started: bad max_steps'));
    expect(readFileSync(`${root}/worker.log`, 'utf8')).toContain('Traceback');
  });

  it("touch no folder that is not the service's", async () => {
    const { host, root, info, remory } = await trainingHost();
    expect(await host.cli(['remory', 'stop'])).toMatchObject(refused(2, '--remory URL'));
    info.online_training = { ...info.online_training, identity: 'another' };
    expect(await remory('stop')).toMatchObject(refused(1, `cannot see the service's training folder, ${root}`));
    expect(existsSync(`${root}/STOP`)).toBe(false);
    info.online_training.root = `${host.root}/absent`;
    expect(await remory('stop')).toMatchObject(refused(1, 'cannot see'));
    expect(existsSync(`${host.root}/absent`)).toBe(false);
    delete info.online_training;
    expect(await remory('status')).toMatchObject(refused(1, '--online-training-dir'));
  });
});

it('remory load offers whole, compatible checkpoints, and checks the weights of the choice', async () => {
  const pool = await trainingHost();
  const { host, root, info, remory, read, addStep } = pool;
  host.enter();
  const [ten, twenty] = [addStep(10), addStep(20)];
  addStep(30, { config: { other: true } });
  addStep(40, {}, '.unfinished');
  addStep(50);
  host.write({ [`${root}/checkpoints/17-step-50/serving/manifest.json`]: '{"cut' });
  addStep(60, {}, '../outside');
  mkdirSync(`${root}/checkpoints/linked`);
  symlinkSync(`${root}/outside/serving`, `${root}/checkpoints/linked/serving`);
  const { checkpoints, phase } = await statusOf(pool);
  expect([phase, ...checkpoints.map(({ name }) => name)]).toEqual(['not_started', '17-step-20', '17-step-10', 'base']);

  expect((await remory('load', ten.slice(0, 8).toUpperCase())).stdout).toContain('use Pooled step 10');
  expect(chosenEncoder(info)).toBe(ten);
  expect(read(`versions/${ten}.json`)).toMatchObject({ id: ten, path: `${root}/checkpoints/17-step-10/serving` });

  host.write({ [`${root}/checkpoints/17-step-20/serving/model.safetensors`]: 'damaged' });
  expect(await remory('load', 'latest')).toMatchObject(refused(1, 'does not match the checksum'));
  expect(read(`versions/${twenty}.json`)).toBeUndefined();
  expect(await remory('load', '../outside')).toMatchObject(refused(1, 'No usable checkpoint'));
  expect(await remory('load')).toMatchObject(refused(2, 'no terminal'));
  expect(chosenEncoder(info)).toBe(ten);

  await remory('load', 'base');
  expect(chosenEncoder(info)).toBeUndefined();
});

it('takes only a whole message for a local command, and keeps its words as they are', () => {
  const commands = new Map([['remory', () => Promise.resolve('')]]);
  const wordsIn = (text, ...more) =>
    localCallIn('turn/start', { input: [{ type: 'text', text }, ...more] }, commands)?.words;
  const word = fc.stringMatching(/^[!-~é]+$/);
  const property = fc.property(word, fc.array(word), (other, words) => {
    expect(wordsIn(` \\Remory\t${words.join('  ')}\r\n`)).toEqual(words);
    expect(wordsIn(`\\remory${other} stop`)).toBeUndefined();
    expect(wordsIn(`x${other}\n\\remory stop`)).toBeUndefined();
  });
  fc.assert(property, { seed: 8 });
  expect(wordsIn('\\remory stop', { type: 'localImage', path: '/a.png' })).toBeUndefined();
});
