#!/usr/bin/env node
// Runs the bundled program with V8's code cache, which saves a tenth of a turn. Node 20 has no such cache of its own.
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Script } from 'node:vm';
import { cachePath } from '../lib/system/paths.ts';

/** The cache holds what a run has compiled, so a shorter run than this would leave most of the work out. */
const WORTH_CACHING_MS = 150;

const program = path.join(__dirname, 'program.js');
const { ino, ctimeMs } = statSync(program);
const cache = cachePath('code', `${process.version}-${ino}-${ctimeMs}`);
const cachedData = ifPossible(() => readFileSync(cache));
const script = new Script(readFileSync(program, 'utf8'), { filename: program, cachedData });

if (!cachedData || script.cachedDataRejected) {
  process.once('exit', () => process.uptime() * 1000 > WORTH_CACHING_MS && ifPossible(saveCache));
}
(script.runInThisContext() as (require: NodeJS.Require, filename: string) => void)(require, __filename);

function saveCache(): void {
  const draft = `${cache}.${process.pid}`;
  rmSync(path.dirname(cache), { recursive: true, force: true });
  mkdirSync(path.dirname(cache), { recursive: true, mode: 0o700 });
  writeFileSync(draft, script.createCachedData(), { flush: true });
  renameSync(draft, cache);
}

function ifPossible<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
