import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { resourceNames } from '../../lib/transcription/engine-command.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { CLI, makeHost } from '../support/host.ts';
import { childrenOf, commandLineOf } from '../support/processes.ts';
import { lendOnnxRuntime, speechClips, whisperModel, wordErrorRate } from '../support/whisper.ts';
import { besideEngine, makeWhisperImage, NVIDIA_SMI, PATIENCE, startHub, WHISPER_IMAGE } from './support.ts';

const MOST_WORD_ERRORS = 0.3;

describeWithDocker('the transcriber in a container', () => {
  it('builds its image, fetches a model, falls back to the CPU, and transcribes speech through a crash', async () => {
    const host = makeHost({
      CODEX_DEVPOD_TRANSCRIPTION_BASE_IMAGE: WHISPER_IMAGE,
      CODEX_DEVPOD_TRANSCRIPTION_PORT: '0',
    });
    host.enter();
    const { container, models, jobs } = resourceNames();
    onTestFinished(() => {
      const images = docker('images', '--format={{.Repository}}:{{.Tag}}', `localhost/${container}`).split('\n');
      const removals = [
        ['rm', '-f', container],
        ['volume', 'rm', models, jobs],
        ['network', 'rm', container],
        ['rmi', ...images],
      ];
      for (const args of removals) spawnSync('docker', args);
    });
    makeWhisperImage(host);
    await lendOnnxRuntime(host);
    host.write(NVIDIA_SMI, 0o755);
    host.write({
      'home/.docker/config.json': { proxies: { default: { httpsProxy: 'http://me:proxy-password@127.0.0.1:9' } } },
      // These are Codex's.
      'home/.config/codex-devpod/config.toml': 'model = "gpt-5"\nruntime = "devpod"\ngpus = "7"\n',
    });
    const [enter, ...namespace] = besideEngine();
    const hub = await startHub(host, await whisperModel(), besideEngine());
    const startCli = (...args) =>
      host.startProgram(enter, [...namespace, process.execPath, CLI, ...args], { env: { HF_ENDPOINT: hub.url } });
    const cli = (...args) => startCli(...args).done;
    const inspect = () => JSON.parse(docker('inspect', container))[0];

    const starts = await Promise.all([1, 2].map(() => cli('transcriber', 'start', '--model', 'tiny')));
    const said = starts.map(({ stderr }) => stderr).join('');
    expect(
      starts.map(({ status }) => status),
      said,
    ).toEqual([0, 0]);
    expect(starts[1].stdout).toBe(starts[0].stdout);
    expect(said.match(/Building the transcriber's image/g)).toHaveLength(1);
    expect(said).toMatch(/Using the CPU, with tiny\. No GPU: docker cannot pass it in.*could not select device driver/);
    expect(hub.requests().match(/ggml-tiny\.bin/g)).toHaveLength(1);
    expect(readdirSync(`${host.home}/.cache/codex-devpod/whisper`)).toEqual([expect.stringMatching(/^onnxruntime-/)]);

    const status = JSON.parse((await cli('transcriber', 'status', '--json')).stdout);
    expect(status).toMatchObject({
      state: 'running',
      runtime: 'docker',
      health: { model_name: 'tiny', engine: 'ONNX Runtime', device: 'CPU' },
    });
    const report = inspect();
    expect(report).toMatchObject({
      Config: { User: '10001:10001' },
      HostConfig: { ReadonlyRootfs: true, CapDrop: ['ALL'], SecurityOpt: ['no-new-privileges'] },
    });
    expect(Object.values(report.NetworkSettings.Ports).flat()).toEqual([
      { HostIp: '127.0.0.1', HostPort: new URL(status.url).port },
    ]);
    expect(JSON.stringify(report)).not.toContain(readFileSync(status.tokenFile, 'utf8').trim());
    expect(JSON.stringify(report)).not.toContain('proxy-password');

    const [clip] = speechClips();
    const engine = childrenOf(report.State.Pid).find((pid) => commandLineOf(pid).startsWith('whisper-onnx'));
    expect(readFileSync(`/proc/${engine}/cgroup`, 'utf8')).toContain(report.Id);
    process.kill(engine, 'SIGSTOP');
    const transcribing = startCli('transcribe', '--language', 'en', clip.file);
    // Its folder appears before the job is accepted, and a crash then rightly fails the upload.
    await vi.waitFor(() => expect(docker('cp', `${container}:/data/jobs`, '-')).toContain('"startedAt"'), PATIENCE);
    // With an engine in a virtual machine, the number would be another process's.
    expect(readFileSync(`/proc/${report.State.Pid}/cgroup`, 'utf8')).toContain(report.Id);
    // The command is paused, because it would replace a worker that Docker is slow to restart.
    transcribing.child.kill('SIGSTOP');
    process.kill(report.State.Pid, 'SIGKILL');
    await expect.poll(() => inspect().RestartCount, PATIENCE).toBe(1);
    await expect
      .poll(async () => JSON.parse((await cli('transcriber', 'status', '--json')).stdout).health, PATIENCE)
      .toMatchObject({ model_loaded: true });
    transcribing.child.kill('SIGCONT');
    const heard = await transcribing.done;
    expect(heard.status, heard.stderr).toBe(0);
    expect(wordErrorRate(clip.text, heard.stdout), heard.stdout).toBeLessThan(MOST_WORD_ERRORS);
    expect(inspect()).toMatchObject({ Id: report.Id, RestartCount: 1 });

    expect((await cli('transcribe', '--model', 'base', clip.file)).stderr).toContain(
      'has other settings than you asked for',
    );
    expect((await cli('transcriber', 'logs')).stdout).toContain('Loading tiny');
    expect((await cli('clean')).stdout).toContain('kept  Whisper models');
    expect((await cli('transcriber', 'stop')).status).toBe(0);
    expect(docker('ps', '--all', '--quiet', `--filter=name=${container}`)).toBe('');
    expect(await cli('transcriber', 'status')).toMatchObject({ status: 1, stdout: 'Transcriber  stopped\n' });
    expect((await cli('clean')).stdout).toContain('78 MB  Whisper models');
    expect((await cli('clean')).stdout).not.toContain('Whisper');
  });
});
