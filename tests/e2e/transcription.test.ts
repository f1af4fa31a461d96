import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { connectAgent } from '../mcp/setup.ts';
import { runsOf } from '../support/automation.ts';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture } from '../support/turns.ts';
import { lendOnnxRuntime, speechClips, whisperModel, wordErrorRate } from '../support/whisper.ts';

async function localWorker(host) {
  onTestFinished(() => host.cli(['transcriber', 'stop']));
  await lendOnnxRuntime(host);
  return ['--transcription-runtime=local', `--transcription-model=${await whisperModel()}`, '--transcription-port=0'];
}

describeWithDocker('the transcription pack', () => {
  it('turns a WAV dropped into a monitored folder into a transcript, in a container with no network', async () => {
    const host = makeHost();
    const [clip] = speechClips();
    const folder = `${host.root}/radio`;
    host.write({ 'radio/MONITOR.md': 'Transcribe {{container_path}}' });
    chmodSync(folder, 0o777);
    const runArgs = ['--network', 'none', '--volume', `${folder}:/srv/radio`];
    const { args } = await containerWorkspace({ runArgs, directory: '/srv/radio' });
    const settings = await localWorker(host);
    const call = { filename: '/srv/radio/kanal 16 å.wav', language: 'en' };
    const monitor = host.startCli([
      ...[...args, ...settings, '--tools', 'transcription', 'monitor', '--watch-path', folder],
      ...['--watch-debounce', '0.05'],
      ...fixture(host, [
        { call: 'mcp__codex_devpod__transcribe_wav', arguments: call, expect: ['completed', 'untrusted'] },
        { say: 'Logged' },
        { say: 'Next' },
      ]),
    ]);
    await expect.poll(() => monitor.output.stderr, PATIENCE).toContain('which is /srv/radio in');
    host.write({ 'radio/kanal 16 å.wav': readFileSync(clip.file) });
    await expect.poll(() => monitor.output.stdout, { timeout: 100_000 }).toBe('Logged\n');
    const transcript = readFileSync(`${folder}/transcriptions/kanal 16 å.txt`, 'utf8');
    expect(wordErrorRate(clip.text, transcript)).toBeLessThanOrEqual(0.25);

    // The transcript is in the watched folder too, and is no news.
    host.write({ 'radio/note.txt': 'later' });
    await expect.poll(() => monitor.output.stdout, PATIENCE).toBe('Logged\nNext\n');
    expect((await runsOf(host)).map(({ prompt }) => /transcriptions/.test(prompt))).toEqual([false, false]);
    monitor.child.kill();
    await monitor.done;
  });

  it('works through a folder, keeps each transcript apart, and keeps jobs to their workspace', async () => {
    const host = makeHost();
    expect(await host.cli(['transcriber', 'start', ...(await localWorker(host))])).toMatchObject({ status: 0 });
    const { url, tokenFile } = JSON.parse((await host.cli(['transcriber', 'status', '--json'])).stdout);
    host.enter();
    vi.stubEnv('CODEX_DEVPOD_TRANSCRIPTION_TOKEN', readFileSync(tokenFile, 'utf8'));
    const served = { tools: ['transcription'], 'transcription-service-url': url };
    const directory = `${host.root}/project`;
    const speech = readFileSync(speechClips()[0].file);
    const silence = Buffer.concat([speech.subarray(0, 44), Buffer.alloc(speech.length - 44)]);
    host.write({
      'project/recordings/a.wav': silence,
      'project/recordings/b.WAV': 'no audio',
      'project/a.wav': speech,
    });
    const { call } = await connectAgent({ options: served, directory });

    const { remaining, recordings } = await call('transcribe_pending_recordings');
    expect([remaining, ...recordings]).toMatchObject([
      0,
      { status: 'completed', transcript_file: `${directory}/transcriptions/a.txt` },
      { status: 'failed', error: expect.stringMatching(/audio/) },
    ]);
    expect(await call('transcribe_pending_recordings')).toMatchObject({ remaining: 0, recordings: [] });

    const { job_id, status } = await call('transcribe_wav', { filename: 'a.wav', language: 'en', wait_seconds: 0 });
    expect(status).toMatch(/queued|processing/);
    const reader = await connectAgent({ options: served, directory, sandbox: 'read-only' });
    const unsaved = await reader.call('check_transcription_status', { job_id, wait_seconds: 50 });
    expect(unsaved).toMatchObject({ transcript: expect.stringMatching(/young man/), transcript_file: null });
    for (let times = 0; times < 2; times++) await call('check_transcription_status', { job_id });
    expect((await call('download_transcript', { job_id, format: 'srt' })).transcript).toMatch(/^1\n00:00:0.* --> /);
    expect(readdirSync(`${directory}/transcriptions`)).toEqual(['a-2.txt', 'a.srt', 'a.txt']);

    const stranger = await connectAgent({ key: 'another', options: served, directory });
    await expect(stranger.call('download_transcript', { job_id })).rejects.toThrow('no job');
    await expect(call('transcribe_wav', { filename: speechClips()[0].file })).rejects.toThrow('outside the workspace');
    await expect(call('transcribe_wav', { filename: 'a.wav', output_dir: '..' })).rejects.toThrow('outside');
    await expect(call('transcribe_wav', { filename: 'a.wav', model: 'large-v3' })).rejects.toThrow('not large-v3');
    await expect(call('transcribe_wav', { filename: 'a.wav', service_url: 'x' })).rejects.toThrow('service_url');
  });
});
