import { build } from 'esbuild';
import { renameSync, writeFileSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import path from 'node:path';

const root = path.join(import.meta.dirname, '..');
const { dependencies } = JSON.parse(await readFile(path.join(root, 'package.json'), 'utf8'));

// Every start needs these, and one file loads faster than many. The rest load from node_modules on use.
const BUNDLED = ['jsonc-parser', 'semver', 'smol-toml', 'ws', 'yargs-parser'];

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: ['bin/codex-devpod.ts'],
  outfile: 'dist/codex-devpod.cjs',
  bundle: true,
  write: false,
  platform: 'node',
  target: 'node20.19',
  format: 'cjs',
  mainFields: ['module', 'main'],
  loader: { '.sh': 'text' },
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'bundleUrl' },
  banner: { js: "'use strict';const bundleUrl = require('node:url').pathToFileURL(__filename).href;" },
});

// Swapped in whole: a running copy may be starting while we build.
await mkdir(path.join(root, 'dist'), { recursive: true });
for (const { path: file, contents } of outputFiles) {
  writeFileSync(`${file}.${process.pid}`, contents, { mode: 0o755 });
  renameSync(`${file}.${process.pid}`, file);
}
