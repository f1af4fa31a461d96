import { mkdtempSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { create } from 'tar';
import { expect } from 'vitest';
import manifest from '../../package.json';
import { INSTALLER, makeHostWithNpm } from '../install/sources.ts';
import { CLI, ROOT } from '../support/host.ts';

/** Writes the real program under another version number. Its libraries come from NODE_PATH, so npm fetches none. */
export function writeCopy(host, name, version) {
  const files = {
    'package.json': { name: 'codex-devpod', version },
    'dist/codex-devpod.cjs': readFileSync(CLI),
    'dist/program.js': readFileSync(CLI.replace('codex-devpod.cjs', 'program.js'), 'utf8').replace(
      `version: "${manifest.version}"`,
      `version: "${version}"`,
    ),
    'install.sh': readFileSync(INSTALLER),
  };
  for (const [file, content] of Object.entries(files)) host.write({ [`${name}/${file}`]: content });
  return path.resolve(host.root, name);
}

export function packCopy(host, version) {
  const cwd = mkdtempSync(path.join(host.root, 'packed-'));
  writeCopy(host, `${cwd}/package`, version);
  return create({ cwd, gzip: { level: 1 }, sync: true }, ['package']).read();
}

export function makeUser() {
  const host = makeHostWithNpm({
    NODE_PATH: path.join(ROOT, 'node_modules'),
    no_proxy: '127.0.0.1',
    NO_PROXY: '127.0.0.1',
  });
  return {
    ...host,
    installFrom: async (source) => expect(await host.install(['--yes', source])).toMatchObject({ status: 0 }),
    update: (...args) => host.run(host.launcher, ['update', ...args]),
    version: async () => (await host.run(host.launcher, ['-V'])).stdout.trim().split(' ')[1],
  };
}
