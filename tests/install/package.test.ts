import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { version } from '../../package.json';
import { describeWithDocker, IMAGES, removeContainersOf } from '../support/docker.ts';
import { CODEX } from '../support/host.ts';
import { imageWithCodex } from '../support/provision.ts';
import { makeHostWithNpm, useFreshClone } from './sources.ts';

// The first test to need it installs into the clone, and the rest reuse that.
const clone = useFreshClone();
const bundle = path.join(clone, 'dist/codex-devpod.cjs');
const START = ['--prefix', clone, 'start', '--'];
const BUNDLED = 'node_modules/yargs-parser';

async function succeed(host, command, args, options) {
  const { status, stdout, stderr } = await host.run(command, args, options);
  expect(status, stderr).toBe(0);
  return stdout;
}

async function pack(host) {
  await succeed(host, 'npm', ['pack', '--loglevel=warn', '--pack-destination', host.root], { cwd: clone });
  return path.join(host.root, `codex-devpod-${version}.tgz`);
}

async function installGlobally(host, ...args) {
  await succeed(host, 'npm', ['install', '--global', '--prefix', path.join(host.home, '.local'), ...args]);
}

/** Starts a new project's devcontainer and runs a turn in it, with stdout holding nothing but the answer. */
async function expectTurn(host, command, args = []) {
  const image = await imageWithCodex(IMAGES.busybox);
  symlinkSync(CODEX, path.join(host.bin, 'codex'));
  host.write({
    'project/.devcontainer.json': { image, remoteUser: 'dev', userEnvProbe: 'none' },
    'project/turn.json': { version: 1, steps: [{ run: 'echo "$(id -un) in $PWD"' }, { say: '{{output}}' }] },
  });
  const cwd = path.join(host.root, 'project');
  removeContainersOf(cwd);
  const turn = ['exec', '--fixture', 'turn.json', '--sandbox', 'danger-full-access', 'Where are you?'];
  expect(await succeed(host, command, [...args, ...turn], { cwd })).toBe('dev in /workspaces/project\n');
}

function expectNoDevelopmentTools(host) {
  const files = readdirSync(path.join(host.home, '.local'), { recursive: true });
  expect(files.filter((file) => /node_modules\/(@openai|esbuild|vitest|ssh2)$/.test(file))).toEqual([
    expect.stringMatching(/ssh2$/),
  ]);
}

test('npm start installs and builds a fresh clone, and after that does neither', async () => {
  const host = makeHostWithNpm({ NODE_ENV: 'production' });
  const first = await host.run('npm', [...START, '--version']);
  expect(first, first.stderr).toMatchObject({ status: 0, stdout: expect.stringMatching(`^.*${version}\n$`) });
  const builtAt = statSync(bundle).mtimeMs;
  expect(await host.run('npm', [...START, '--version'])).toMatchObject({ stdout: first.stdout, stderr: '' });
  expect(statSync(bundle).mtimeMs).toBe(builtAt);
  expect(await succeed(host, 'git', ['status', '--porcelain'], { cwd: clone })).toBe('');
});

test("npm start rebuilds after a change, and passes on the user's folder, programs and signals", async () => {
  const host = makeHostWithNpm();
  await succeed(host, 'npm', [...START, '--version']);
  const entry = path.join(clone, 'bin/codex-devpod.ts');
  const original = readFileSync(entry);
  onTestFinished(() => writeFileSync(entry, original));
  writeFileSync(
    entry,
    `process.on('SIGTERM', () => process.exit(42));
    setTimeout(() => {}, 120_000);
    console.log(JSON.stringify([process.cwd(), process.env.PATH.split(':')[0], ...process.argv.slice(2)]));`,
  );
  const cwd = path.join(host.root, 'my project');
  mkdirSync(cwd);
  const { child, output, done } = host.startProgram('npm', [...START, `it's $HOME`, ''], { cwd });
  await expect.poll(() => output.stdout, { timeout: 60_000 }).toContain('\n');
  child.kill('SIGTERM');
  expect(await done).toMatchObject({ status: 42, stdout: `${JSON.stringify([cwd, host.bin, `it's $HOME`, ''])}\n` });
});

test('the package holds only what runs, and the licences of the libraries in the bundle', async () => {
  const host = makeHostWithNpm();
  await succeed(host, 'tar', ['-xzf', await pack(host)]);
  const unpacked = path.join(host.root, 'package');
  const files = readdirSync(unpacked, { recursive: true }).filter(
    (file) => !['README.md', 'dist', 'gpu-worker', 'node_modules'].includes(file) && !file.startsWith(BUNDLED),
  );
  expect(files.sort()).toEqual([
    'LICENSE',
    'dist/NOTICES.txt',
    'dist/codex-devpod.cjs',
    'dist/program.js',
    'dist/transcriber.cjs',
    'gpu-worker/Dockerfile',
    'install.sh',
    'package.json',
  ]);
  const notices = readFileSync(path.join(unpacked, 'dist/NOTICES.txt'), 'utf8');
  for (const licence of ['ws/LICENSE', 'jsonc-parser/LICENSE.md', 'yargs-parser/LICENSE.txt']) {
    expect(notices).toContain(readFileSync(path.join(clone, 'node_modules', licence), 'utf8').trim());
  }
});

describeWithDocker('a turn in a devcontainer, outside the checkout', () => {
  test('with npm start', () => expectTurn(makeHostWithNpm(), 'npm', START));

  test('from the tarball, installed with --ignore-scripts, where only automation needs a rebuild', async () => {
    const host = makeHostWithNpm();
    await installGlobally(host, '--ignore-scripts', await pack(host));
    expectNoDevelopmentTools(host);
    await expectTurn(host, host.launcher);
    expect(await succeed(host, host.launcher, ['--help'])).toContain('Usage');
    expect((await host.run(host.launcher, ['doctor'])).stdout).toMatch(/ok +Node/);
    const { status, stderr } = await host.run(host.launcher, ['runs']);
    const [, rebuild] = /^codex-devpod: SQLite is not built.*\nRun: (.*)\n$/.exec(stderr);
    expect(status).toBe(1);
    await succeed(host, 'sh', ['-c', rebuild]);
    expect(await succeed(host, host.launcher, ['runs', '--json'])).toBe('[]\n');
  });

  test('from a git URL, installed globally by npm into an empty prefix', async () => {
    const host = makeHostWithNpm();
    await succeed(host, 'git', ['clone', '--bare', clone, 'origin.git']);
    await installGlobally(host, `git+file://${host.root}/origin.git`);
    expectNoDevelopmentTools(host);
    await expectTurn(host, host.launcher);
    expect(await succeed(host, host.launcher, ['runs', '--json'])).toBe('[]\n');
  });

  test('from a checkout, installed by its install.sh', async () => {
    const host = makeHostWithNpm();
    await succeed(host, 'sh', [path.join(clone, 'install.sh'), '--yes']);
    expectNoDevelopmentTools(host);
    await expectTurn(host, host.launcher);
    expect(await succeed(host, host.launcher, ['runs', '--json'])).toBe('[]\n');
  });
});
