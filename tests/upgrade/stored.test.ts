import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { conversationRecords, keyOf } from '../../lib/remory/store.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { ROOT } from '../support/host.ts';
import { plainProject } from '../support/managed.ts';
import { trainingHost } from '../support/remory-training.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';
import { digest, living, samplesFor, STATE, upgradedHost } from './samples.ts';

const LOCAL = ['--runtime', 'local', '--yes', ...FULL_ACCESS];
const call = (tool, input, expected) => ({ call: `mcp__codex_devpod__${tool}`, arguments: input, expect: expected });

it("lists 0.1.0's conversations in their workspaces, and knows the one that 0.1.0 has open", async () => {
  const { host, restore, json } = upgradedHost();
  restore(/open-v1/, living(process.pid));
  // The transcripts are Codex's own, and a listing only needs them to be there.
  const index = `${host.root}/${STATE}/conversations-v1`;
  const records = readdirSync(index).map((name) => readFileSync(`${index}/${name}`, 'utf8'));
  for (const [, file] of records.join('').matchAll(/"file":"(.*?)"/g)) host.write({ [file]: '' });

  const listed = await json('sessions');
  expect(listed.map(({ title, workspace, location, inUse }) => [title, workspace, location, inUse]).sort()).toEqual([
    ['Fix the typos', 'fix__docs', `${host.root}/shop-worktrees/fix__docs`, false],
    ['Hello plain', 'plain', `${host.root}/plain`, false],
    ['Hello shop', 'shop', `${host.root}/shop`, false],
    ['Plan the trip to Tromsø', 'notes', `${host.root}/notes`, false],
    ['Remember the word walrus', 'notes', `${host.root}/notes`, true],
    ['Store one of everything', 'notes', `${host.root}/notes`, false],
  ]);
});

it("keeps 0.1.0's triggers and runs, and fires a trigger with the settings that it stored", async () => {
  const { run, json } = upgradedHost();
  const triggers = Object.fromEntries((await json('trigger', 'list')).map((one) => [one.title, one]));
  expect(triggers).toMatchObject({
    Nightly: {
      enabled: true,
      schedule: { time: '03:00', timezone: 'Europe/Oslo' },
      conversation: 'shared',
      retries: 2,
    },
    Failing: { enabled: false, schedule: { interval_minutes: 90 }, catch_up: 'skip' },
    Once: { enabled: false, schedule: { at: '2099-03-01T09:30:00+00:00' } },
    Shop: { workspace: 'fix__docs' },
    'By an agent': { schedule: { expression: '0 9 29 2 *' } },
  });
  expect(await json('tools', 'log')).toMatchObject([{ tool: 'create_trigger', subject: 'aec0ba39 By an agent' }]);

  expect(await run('trigger', 'run', 'Nightly')).toBe('Heard: List the outdated packages for Nightly\n');
  expect(await json('runs')).toMatchObject([
    { id: 5, source: 'trigger:20bcffc3ad8c11a89631b9109c3b2577', state: 'succeeded' },
    { id: 4, cause: 'gateway', prompt: 'How many tests fail?', answer: 'Heard: How many tests fail?' },
    { id: 3, source: 'monitor:1', title: 'created first.txt' },
    { id: 2, state: 'failed', error: 'The model is down' },
    { id: 1, state: 'succeeded', conversationId: '01a2df30-ddfc-71b1-9d62-b878b3aa1524' },
  ]);
});

it("runs 0.1.0's saved monitor, which remembers its pattern and the files that it has seen", async () => {
  const { host, json } = upgradedHost();
  host.write({
    'notes/inbox/first.txt': 'changed since',
    'notes/inbox/second.txt': 'new',
    'notes/inbox/third.log': '',
  });
  const service = host.startCli(['service', 'run']);
  async function newEvents() {
    const runs = await json('runs', '--source', 'monitor:1', '--state', 'succeeded');
    const prompts = runs.filter(({ id }) => id > 4).map(({ prompt }) => prompt);
    const events = [...prompts.join('').matchAll(/"action":"(\w+)","path":"[^"]*\/(.*?)"/g)];
    return events.map(([, action, name]) => `${action} ${name}`).sort();
  }
  await expect.poll(() => service.output.stderr, PATIENCE).toContain('succeeded');
  await expect.poll(newEvents, PATIENCE).toEqual(['created second.txt', 'modified first.txt']);
  service.child.kill();
  await service.done;
});

it("keeps 0.1.0's packs, keys, inbox, notes and radio net", async () => {
  const { host, run, json } = upgradedHost();
  expect((await json('tools', 'list')).filter(({ on }) => on).map(({ name }) => name)).toEqual(['notes', 'time']);
  expect(await json('tools', 'check', 'slack')).toMatchObject([{ ready: true }]);
  expect(await json('inbox', '--all')).toMatchObject([
    { id: 2, kind: 'report', state: 'open', text: 'All tests pass' },
    { id: 1, state: 'answered', text: 'May I tag it?', reply: 'Yes, tag it' },
  ]);
  const steps = [
    call('read_note', { note_id: 'Release' }, 'Tag, then publish to Tromsø.'),
    call('read_note', { note_id: 'Release', previous: true }, 'Tag first.'),
    call('radio_net_receive', { callsign: 'WEB' }, 'The schema has changed'),
    // config.toml forwards it.
    { run: 'echo "$NPM_TOKEN"' },
  ];
  const answer = await run(...LOCAL, '--tools', 'notes,radio-net', ...fixture(host, steps), 'exec', 'Look');
  expect(answer.trim()).toBe('from the host');
});

it("finds 0.1.0's transcriber, gives its jobs to an agent, and stops it", async () => {
  const { host, restore, run } = upgradedHost();
  restore(/transcriber\/jobs/);
  // Finished jobs need no engine, so this one never loads.
  host.write({ 'bin/whisper-server': '#!/bin/sh\nexec sleep 60\n', 'bin/ffmpeg': '#!/bin/sh\n' }, 0o755);
  const model = host.write({ 'home/models/ggml-tiny.bin': 'lmgg' });
  const token = host.write({ [`${STATE}/transcriber/token`]: 'a-token-for-tests' }, 0o600);
  const worker = host.startProgram(process.execPath, [
    ...[`${ROOT}/dist/transcriber.cjs`, '--data', `${host.root}/${STATE}/transcriber/jobs`, '--token-file', token],
    ...['--model', model, '--model-name', 'tiny', '--port', '0', '--resident'],
  ]);
  await expect.poll(() => worker.output.stdout || worker.output.stderr, PATIENCE).toContain('"listening"');
  const { port } = JSON.parse(worker.output.stdout);
  restore(/worker-v1|process-v1/, { ...living(worker.child.pid), PORT: port });

  const url = `http://127.0.0.1:${port}`;
  expect(JSON.parse((await host.cli(['transcriber', 'status', '--json'])).stdout)).toMatchObject({
    runtime: 'local',
    url,
    idleMinutes: 15,
    health: { queue: { completed: 1, failed: 1 } },
  });
  host.write({ 'home/.config/codex-devpod/transcription-token': 'a-token-for-tests' }, 0o600);
  const steps = [
    call('check_transcription_status', { job_id: 'd2c7cfaaae8beebc' }, 'holds no audio'),
    call('download_transcript', { job_id: '466ec8e2b424e5fa', format: 'srt' }),
  ];
  const tools = ['--tools', 'transcription', '--transcription-service-url', url];
  await run(...LOCAL, ...tools, ...fixture(host, steps), 'exec', 'Look');
  expect(readFileSync(`${host.root}/notes/transcriptions/call.srt`, 'utf8')).toContain(
    '00:00:00,000 --> 00:00:02,840\nHe was not an ill-disposed young man.',
  );

  await run('transcriber', 'stop');
  expect(await worker.done).toMatchObject({ status: 0 });
});

it("keeps the checkpoint that 0.1.0 chose for Remory, and finds a conversation's memories", async () => {
  const { host, root, info, remory } = await trainingHost();
  samplesFor(host)(/remory/, { TRAINING: digest(JSON.stringify([root, info.online_training.base_encoder]), 32) });
  expect(JSON.parse((await remory('status', '--json')).stdout).encoder).toMatch(/^603837f2143fd3d5/);
  host.enter();
  expect(conversationRecords.get(keyOf('01a2df31-f117-74f1-ab9e-7d1efa49388a'))).toEqual({
    identity: '877d609d4b4a1ff88360639d2b4bd7fc',
    handles: [expect.stringMatching(/^rm_33618e7c/)],
  });
});

describeWithDocker('a managed project of 0.1.0', () => {
  it('gets a container with no question, and with the settings that it had', async () => {
    const { host, run } = upgradedHost();
    const { folder, containers } = plainProject(host, 'plain');
    expect(await run('-w', folder, 'shell', '--', 'cat', 'file')).toBe('from the host\n');
    const [{ HostConfig }] = JSON.parse(docker('inspect', ...containers()));
    expect(HostConfig).toMatchObject({ NetworkMode: 'none', Memory: 2 ** 30, PidsLimit: 300 });
  });
});
