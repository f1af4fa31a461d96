import { type ChildProcess, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import path from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { shareCodeCache } from './caches.ts';
import { endServices, servicesOf } from './service.ts';

export const ROOT = path.join(import.meta.dirname, '../..');
export const CLI = path.join(ROOT, 'dist/codex-devpod.cjs');

const vendor = path.join(ROOT, `node_modules/@openai/codex-${process.platform}-${process.arch}/vendor`);
/** The real Codex package for this machine, and its executable. */
export const CODEX_PACKAGE = path.join(vendor, readdirSync(vendor)[0]!);
export const CODEX = path.join(CODEX_PACKAGE, 'bin/codex');

export type Host = ReturnType<typeof makeHost>;
export type RunOptions = { cwd?: string; input?: string | Buffer; env?: NodeJS.ProcessEnv };
export type Finished = { status: number | null; signal: string | null; stdout: string; stderr: string };

/** What a container's user wrote may be closed to whoever runs the tests, but not to a container's root. */
async function removeAsContainer(folder: string, error: NodeJS.ErrnoException) {
  if (error.code !== 'EACCES' && error.code !== 'EPERM') throw error;
  const { docker, IMAGES } = await import('./docker.ts');
  const mount = ['--network=none', '--volume', `${folder}:/left`];
  docker('run', '--rm', ...mount, IMAGES.busybox, 'sh', '-c', 'rm -rf /left/* /left/.[!.]*');
  await rm(folder, { recursive: true });
}

/** A user's machine for one test: an empty home, and an environment with nothing of the real user's. */
export function makeHost(extraEnv: NodeJS.ProcessEnv = {}) {
  // Not /tmp: Codex refuses to keep its helpers there.
  const root = realpathSync(mkdtempSync('/var/tmp/codex-devpod-test-'));
  const home = path.join(root, 'home');
  const bin = path.join(root, 'bin');
  const codexHome = path.join(home, '.codex');
  for (const folder of [codexHome, bin]) mkdirSync(folder, { recursive: true });
  // An empty script keeps `--runtime auto` and every listing away from this machine's own Podman.
  writeFileSync(path.join(bin, 'podman'), '#!/bin/sh\n', { mode: 0o755 });
  const env = {
    HOME: home,
    PATH: [bin, path.join(ROOT, 'node_modules/.bin'), process.env.PATH].join(':'),
    LANG: 'C.UTF-8',
    ...(process.env.DOCKER_HOST && { DOCKER_HOST: process.env.DOCKER_HOST }),
    ...extraEnv,
  };
  const children = new Set<ChildProcess>();
  onTestFinished(async () => {
    for (const child of children) child.kill('SIGKILL');
    vi.unstubAllEnvs();
    await endServices(root);
    // A local session writes while it ends. Unlike this looks for new files each time that it retries.
    await rm(root, { recursive: true, force: true, maxRetries: 10 }).catch((error) => removeAsContainer(root, error));
  });

  /** Writes files below the host's root and returns the first one's path. Objects become JSON. */
  function write(files: Record<string, unknown>, mode = 0o644) {
    return Object.entries(files).map(([name, content]) => {
      const file = path.resolve(root, name);
      mkdirSync(path.dirname(file), { recursive: true });
      const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
      writeFileSync(file, isRaw ? content : JSON.stringify(content), { mode });
      return file;
    })[0]!;
  }

  /** Starts a program unattended: in a session of its own, so with no terminal to ask on. */
  function startProgram(command: string, args: string[], { cwd = root, input = '', env: more = {} }: RunOptions = {}) {
    if (args.includes(CLI)) shareCodeCache(env);
    const child = spawn(command, args, { cwd, env: { ...env, ...more }, detached: true });
    children.add(child);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    child.stdin.on('error', () => {}).end(input);
    const done = new Promise<Finished>((resolve, reject) => {
      child.on('error', reject).on('close', (status, signal) => resolve({ status, signal, ...output }));
    });
    return { child, output, done };
  }

  const startCli = (args: string[], options?: RunOptions) => startProgram(process.execPath, [CLI, ...args], options);

  return {
    root,
    home,
    /** First on PATH: the place for stand-in programs. */
    bin,
    codexHome,
    env,
    write,
    startProgram,
    startCli,
    services: () => servicesOf(root),
    run: (command: string, args: string[], options?: RunOptions) => startProgram(command, args, options).done,
    cli: (args: string[], options?: RunOptions) => startCli(args, options).done,
    /** Makes this host the test process's own, for tests that call modules directly. */
    enter() {
      for (const name of Object.keys(process.env)) if (/^(XDG|CODEX)_/.test(name)) vi.stubEnv(name, undefined);
      for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    },
  };
}
