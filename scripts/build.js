import { build } from 'esbuild';
import { renameSync, writeFileSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { bundleInTwoParts } from './two-parts.js';

const root = path.join(import.meta.dirname, '..');
const { dependencies } = JSON.parse(await readFile(path.join(root, 'package.json'), 'utf8'));

// Every start needs these, and one file loads faster than many. The rest load from node_modules on use.
const BUNDLED = ['jsonc-parser', 'semver', 'smol-toml', 'ws', 'yargs-parser'];

// A shell reads a script from its input one byte at a time, so comments and indentation cost every start.
const shellScripts = {
  name: 'shell-scripts',
  setup: ({ onLoad }) =>
    onLoad({ filter: /remote-scripts.*\.sh$/ }, async ({ path: file }) => ({
      contents: (await readFile(file, 'utf8')).replaceAll(/^ *(#.*\n|\n)?/gm, ''),
      loader: 'text',
    })),
};

const common = {
  absWorkingDir: root,
  bundle: true,
  write: false,
  platform: 'node',
  target: 'node20.19',
  format: 'cjs',
};

const launcher = await build({ ...common, entryPoints: ['bin/codex-devpod.ts'], outfile: 'dist/codex-devpod.cjs' });

const program = await bundleInTwoParts({
  ...common,
  mainFields: ['module', 'main'],
  loader: { '.sh': 'text' },
  plugins: [shellScripts],
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'bundleUrl' },
});

// The launcher reads it as ASCII. esbuild escapes strings, but not regular expressions or tagged templates.
const unescaped = /^.*[^\0-\x7f].*$/m.exec(program);
if (unescaped) throw new Error(`Write what is not ASCII as \\uXXXX in: ${unescaped[0].trim()}`);

// It runs where there is no node_modules, so it holds all its libraries.
const transcriber = await build({ ...common, entryPoints: ['gpu-worker/main.ts'], outfile: 'dist/transcriber.cjs' });

// Swapped in whole: a running copy may be starting while we build.
await mkdir(path.join(root, 'dist'), { recursive: true });
const programFile = { path: path.join(root, 'dist/program.js'), contents: program };
for (const { path: file, contents } of [...transcriber.outputFiles, programFile, ...launcher.outputFiles]) {
  writeFileSync(`${file}.${process.pid}`, contents, { mode: 0o755 });
  renameSync(`${file}.${process.pid}`, file);
}
