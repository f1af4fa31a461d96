import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { describeWithDocker, IMAGES } from '../support/docker.ts';
import { exchange, freePort } from '../support/forwarding.ts';
import { makeHost } from '../support/host.ts';
import { plainProject } from '../support/managed.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { fixture } from '../support/turns.ts';

/** Made by `.ci/images --packages`, which in CI runs beside the first tests. */
const BASE = 'codex-devpod-test:packages';
const DEFAULT_IMAGE = 'localhost/codex-devpod:default';
const BASE_LIMIT_MS = 10 * 60_000;

const idOf = (image) =>
  spawnSync('docker', ['image', 'inspect', '--format={{.Id}}', image], { encoding: 'utf8' }).stdout?.trim();
const removeImage = (image) => void spawnSync('docker', ['rmi', '--force', image]);

describeWithDocker('our images', () => {
  const withBase = test.runIf(idOf(BASE) || process.env.CI);
  beforeAll(async () => {
    if (process.env.CI) await vi.waitUntil(() => idOf(BASE), { timeout: BASE_LIMIT_MS, interval: 2000 });
  }, BASE_LIMIT_MS);

  withBase('one question takes a plain folder to a sandboxed turn, and a port works with no network', async () => {
    const host = makeHost({ CODEX_DEVPOD_BASE_IMAGE: BASE });
    removeImage(DEFAULT_IMAGE);
    onTestFinished(() => removeImage(DEFAULT_IMAGE));
    const { folder, directory } = plainProject(host);
    rmSync(`${folder}/.git`, { recursive: true });
    const work = `echo 'int main() { return 7; }' | cc -xc -o made - && ./made; echo "cc $?" >tools
      node -p '"node " + 6 * 7' >>tools; python3 -c 'print("python", 2 ** 5)' >>tools
      git --version >/dev/null && npm --version >/dev/null && echo "git npm" >>tools
      touch ~/outside 2>/dev/null || echo sandboxed >>tools`;
    const terminal = openTerminal(host, { cwd: folder });
    terminal.start('--network', 'none', ...fixture(host, [{ run: work }, { say: 'All done' }]));
    await terminal.waitFor('Work on my app in that container?');
    expect(terminal.screen()).toMatch(/built first.*no network.*the container alone is the boundary/s);
    terminal.press('Enter');
    await expect.poll(terminal.screen, { ...PATIENCE, timeout: 100_000 }).toContain(`container, in ${directory}`);
    await terminal.say('go');
    await terminal.waitFor('All done');
    expect(readFileSync(`${folder}/tools`, 'utf8')).toBe('cc 7\nnode 42\npython 32\ngit npm\nsandboxed\n');
    expect(await terminal.quit()).toBe(0);

    const port = await freePort();
    const server = `require('net').createServer((client) => client.end(Object.keys(require('os').networkInterfaces()).join())).listen(3000)`;
    const serving = host.startCli(['-w', folder, '-p', `${port}:3000`, 'shell', '--', 'node', '-e', server]);
    await expect.poll(async () => String(await exchange(port).catch(() => '')), PATIENCE).toBe('lo');
    serving.child.kill();
    await serving.done;
  });

  withBase('the desktop variant takes a screenshot and records a second of audio', async () => {
    const host = makeHost();
    const tag = `codex-devpod-test:desktop-${process.pid}`;
    onTestFinished(() => removeImage(tag));
    const { folder } = plainProject(host);
    const built = await host.cli(['image', 'build', 'desktop', '--tag', tag, '--base-image', BASE]);
    expect([built.status, built.stdout], built.stderr).toEqual([0, `${tag}\n`]);
    const id = idOf(tag);
    const failed = await host.cli(['image', 'build', '--tag', tag, '--base-image', IMAGES.busybox]);
    expect([failed.status, failed.stderr, idOf(tag)]).toEqual([1, expect.stringContaining('has no apt-get'), id]);

    const capture = `set -e
      ffplay -v error -noborder -left 0 -top 0 -f lavfi 'color=red:s=200x100:r=2[out0];sine=440[out1]' &
      xdotool search --sync --onlyvisible --name color >/dev/null
      red() { ffmpeg -v error -y -f x11grab -i "$DISPLAY" -frames:v 1 -pix_fmt rgb24 -f rawvideo screen && [ "$(od -An -N1 -tu1 screen)" -gt 200 ]; }
      until red; do sleep 0.2; done
      ffmpeg -v error -f pulse -i default -t 1 -ac 1 -ar 8000 -f s16le sound
      kill $!`;
    const shell = await host.cli(['-w', folder, '--yes', '--image', tag, 'shell', '--', 'sh', '-c', capture]);
    expect(shell.status, shell.stderr).toBe(0);

    const screen = readFileSync(`${folder}/screen`);
    const isLit = (x, y) => [...screen.subarray(3 * (1920 * y + x)).subarray(0, 3)].map((level) => level > 200);
    expect([screen.length, isLit(100, 50), isLit(300, 50)]).toEqual([
      1920 * 1080 * 3,
      [true, false, false],
      [false, false, false],
    ]);
    const sound = readFileSync(`${folder}/sound`);
    const samples = Array.from({ length: sound.length / 2 }, (_, index) => sound.readInt16LE(2 * index));
    expect(samples.length / 8000).toBeCloseTo(1, 1);
    // A busy machine may leave gaps, so the pitch is that of the usual period: 440 Hz is 18.2 samples.
    const rises = samples.flatMap((sample, index) => (sample >= 0 && samples[index - 1] < 0 ? [index] : []));
    const periods = rises
      .slice(1)
      .map((rise, index) => rise - rises[index])
      .sort((a, b) => a - b);
    expect([periods[periods.length >> 1], Math.max(...samples) > 1000]).toEqual([18, true]);
  });

  test('`image build` passes on the platform, pushes, and refuses what it cannot mean', async () => {
    const host = makeHost();
    host.write({ 'bin/podman': `#!/bin/sh\n[ "$1" = ps ] || echo "$*" >>${host.root}/calls\n` }, 0o755);
    const build = (...args) => host.cli(['--runtime', 'podman', 'image', 'build', ...args]);
    await build('--tag', 'registry.example/app:1', '--platform', 'linux/arm64', '--push');
    expect(readFileSync(`${host.root}/calls`, 'utf8')).toMatch(
      /^build .*--tag=registry.example\/app:1 --platform=linux\/arm64 .*\npush registry.example\/app:1\n$/,
    );
    for (const args of [['--push'], ['huge'], ['--tag=-x']]) expect((await build(...args)).status).toBe(2);
  });
});
