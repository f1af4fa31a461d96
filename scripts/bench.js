import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { makeReady, ROOT } from './checkout.js';

makeReady();
const { build } = await import('esbuild');

/** Bundling moves the code, so each file is told the folder that it came from. */
const keepFolders = {
  name: 'keep-folders',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path: file }) => {
      const source = await readFile(file, 'utf8');
      return {
        loader: 'ts',
        contents: source.replaceAll('import.meta.dirname', () => JSON.stringify(path.dirname(file))),
      };
    }),
};

const outfile = path.join(ROOT, 'dist/bench.mjs');
await build({
  absWorkingDir: ROOT,
  entryPoints: ['bench/main.ts'],
  outfile,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  loader: { '.sh': 'text' },
  alias: { vitest: './bench/scope.ts' },
  plugins: [keepFolders],
});
await import(pathToFileURL(outfile).href);
