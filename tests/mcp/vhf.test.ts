// The stand-in follows rtl_fm 0.6.0 and its source (src/rtl_fm.c): a closed squelch gives zeros for `-t` buffers, then
// nothing. The frequencies are those of the marine channel table in Motorola's XPR 5550 manual, and NOAA's for weather.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { isKeptOpen } from '../../lib/system/keep-open.ts';
import { statePath } from '../../lib/system/paths.ts';
import { tuningOf } from '../../mcp/packs/vhf/channels.ts';
import { Cutter } from '../../mcp/packs/vhf/cutter.ts';
import { Outbox } from '../../mcp/packs/vhf/outbox.ts';
import { makeHost } from '../support/host.ts';
import { connectAgent } from './setup.ts';

const RTL_FM = `#!/bin/sh
cd "$(dirname "$0")"
delay=10
while getopts d:f:g:s:b:l:o:t:r:p:E:F:A:M:T flag; do
  case $flag in f) frequency=$OPTARG ;; t) delay=$OPTARG ;; '?') exit 1 ;; esac
done
[ ! -e unplugged ] || { echo 'No supported devices found.' >&2; exit 1; }
if [ -e pid ] && kill -0 "$(cat pid)" 2>/dev/null; then echo 'usb_claim_interface error -6' >&2; exit 1; fi
echo $$ >pid
trap 'exit 0' TERM PIPE
[ ! -e "$frequency" ] || { mv "$frequency" playing; cat playing; }
while sleep 0.05; do [ "$delay" -le 11 ] || head -c 16384 /dev/zero; done`;

const sound = (seconds, value = 7) => Buffer.alloc(seconds * 32_000, value);
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 100 });

async function setUp(permissions) {
  makeHost().enter();
  const radio = mkdtempSync(`${tmpdir()}/vhf-`);
  onTestFinished(() => rmSync(radio, { recursive: true }));
  const directory = `${radio}/project`;
  mkdirSync(directory);
  writeFileSync(`${radio}/rtl_fm`, RTL_FM, { mode: 0o755 });
  vi.stubEnv('PATH', `${radio}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const connect = () => connectAgent({ options: { tools: ['vhf'] }, directory, ...permissions });
  const { call, cleanup } = await connect();
  const status = async () => (await call('vhf_get_status')).status;
  return {
    ...{ call, cleanup, connect, radio, directory, status },
    transmit: (frequency, ...parts) => writeFileSync(`${radio}/${frequency}`, Buffer.concat(parts)),
    record: (more) => call('vhf_set_recording', { recording: true, ...more }),
    recordings: (count) =>
      eventually(async () => {
        const { recent } = await status();
        expect(recent).toHaveLength(count);
        return recent.map((one) => ({ ...one, wav: readFileSync(one.file) }));
      }),
  };
}

it('knows the channel plans', async () => {
  const international = {
    1: 160.65,
    6: 156.3,
    7: 160.95,
    'ch 16': 156.8,
    18: 161.5,
    22: 161.7,
    '22a': 157.1,
    1022: 157.1,
    2022: 161.7,
    70: 156.525,
    88: 157.425,
    wx1: 162.55,
    WX2: 162.4,
  };
  for (const [plan, table] of Object.entries({ international, us: { '07': 156.35, 20: 161.6, 22: 157.1 } }))
    for (const [name, mHz] of Object.entries(table)) expect(tuningOf(name, plan).frequency_hz / 1e6, name).toBe(mHz);
  const { call } = await setUp();
  for (const channel of [29, 59, 89, '16B', 'WX8', '', 2])
    await expect(call('vhf_set_channel', { channel, plan: 'us' })).rejects.toThrow(/has no channel/);
  expect((await call('vhf_list_channels')).channels).toHaveLength(57);
  vi.stubEnv('VHF_CHANNEL_PLAN', 'US');
  expect((await call('vhf_set_channel', { channel: 22 })).status).toMatchObject({ channel: '22A', recording: false });
});

it('cuts at pauses and at the limit, and drops clicks, however the samples arrive', () => {
  const call = Buffer.concat([sound(0.5), sound(1, 0), sound(0.5)]);
  const air = Buffer.concat([sound(0.1), sound(2, 0), call, sound(2, 0), sound(5.1), sound(2, 0)]);
  const check = (size) => {
    const kept = [];
    const cutter = new Cutter(5, ({ samples }) => kept.push(samples));
    for (let at = 0; at < air.length; at += size) cutter.push(air.subarray(at, at + size));
    expect(kept.map(({ length }) => length / 32_000)).toEqual([2, 5, 0.1]);
    expect(kept[0].equals(call)).toBe(true);
  };
  fc.assert(fc.property(fc.integer({ min: 333, max: 70_000 }), check), { seed: 7, numRuns: 20 });
});

it('records WAV files, retunes, keeps the receiver to itself, and frees it', async () => {
  const { call, connect, transmit, record, recordings, radio } = await setUp();
  transmit(156_800_000, sound(1));
  transmit(162_000_000, sound(0.5));
  await record();
  const [{ file, wav }] = await recordings(1);
  expect(file).toMatch(/\/recordings\/\d{8}T[\d.]+Z_ch16\.wav$/);
  expect(wav.toString('hex', 0, 44)).toBe(
    '52494646247d000057415645666d74201000000001000100803e0000007d00000200100064617461007d0000',
  );
  expect(wav.subarray(44).equals(sound(1))).toBe(true);
  await expect((await connect()).call('vhf_set_recording', { recording: true })).rejects.toThrow(
    /Another codex-devpod/,
  );
  await call('vhf_set_frequency', { frequency_hz: 162_000_000 });
  expect((await recordings(2))[1].file).toMatch(/_162000000Hz\.wav$/);
  await record({ recording: false });
  expect(() => process.kill(Number(readFileSync(`${radio}/pid`)), 0)).toThrow(/ESRCH/);
});

it('names the channel of each recording in a scan', async () => {
  const { call, transmit, record, recordings } = await setUp();
  transmit(156_650_000, sound(0.5, 13));
  transmit(157_100_000, sound(0.5, 22));
  await call('vhf_scan', { channels: [16, 13, '22A'] });
  await record();
  expect((await recordings(2)).map(({ channel, wav }) => [channel, wav.at(-1)])).toEqual([
    ['13', 13],
    ['22A', 22],
  ]);
});

it('reports a missing receiver, a lost one, and a folder that it may not use', async () => {
  const { record, radio, status } = await setUp();
  await expect(record({ folder: '..' })).rejects.toThrow(/outside the workspace/);
  await record();
  process.kill(Number(readFileSync(`${radio}/pid`)));
  await eventually(async () =>
    expect(await status()).toMatchObject({ recording: false, error: expect.stringMatching(/no samples/) }),
  );
  writeFileSync(`${radio}/unplugged`, '');
  await expect(record()).rejects.toThrow(/No supported devices found. Plug the receiver in/);
  await expect((await setUp({ sandbox: 'read-only' })).record()).rejects.toThrow(/read-only session/);
});

it('keeps recordings while the link is down, and on the host if it stays down', async () => {
  const { directory } = await setUp();
  const { localLink } = await import('../../lib/link/local-link.ts');
  let isDown = true;
  const outbox = new Outbox();
  outbox.destination = {
    folder: 'in',
    access: () =>
      isDown ? expect.fail('The link is down') : { link: localLink(), directory, sandbox: 'workspace-write' },
  };
  const add = () => outbox.add({ startedAt: 0, samples: sound(0.5) }, tuningOf(16, 'us'));
  add();
  add();
  await eventually(() => expect(outbox.status).toMatchObject({ waiting: 2, write_error: 'The link is down' }));
  expect(existsSync(`${directory}/in`)).toBe(false);
  isDown = false;
  await eventually(() => expect(outbox.status.waiting).toBe(0));
  expect(readdirSync(`${directory}/in`)).toHaveLength(2);
  isDown = true;
  add();
  await outbox.close();
  expect(readdirSync(statePath('vhf-recordings'))).toEqual(['19700101T000000.003Z_ch16.wav']);
});

it('keeps its session open for as long as it records', async () => {
  const { record, cleanup } = await setUp();
  await record();
  expect(isKeptOpen(cleanup)).toBe(true);
  await record({ recording: false });
  expect(isKeptOpen(cleanup)).toBe(false);
});
