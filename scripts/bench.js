import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { makeReady, ROOT } from './checkout.js';

makeReady();
const { build } = await import('esbuild');
// As deep as bench/, so that paths from import.meta.dirname to the repository's root still hold.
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
});
await import(pathToFileURL(outfile).href);
