#!/usr/bin/env node
// Runs the bundled program with V8's code cache, which saves a tenth of a turn. Node 20 has no such cache of its own.
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Script } from 'node:vm';
import { cachePath } from '../lib/system/paths.ts';

/** The cache holds what a run has compiled. That of a shorter run than this serves only until there has been a longer one. */
const LONG_RUN_MS = 200;

const program = path.join(__dirname, 'program.js');
const { ino, ctimeMs } = statSync(program);
const fullCache = cachePath('code', `${process.version}-${ino}-${ctimeMs}`);
const briefCache = `${fullCache}-brief`;
const full = ifPossible(() => readFileSync(fullCache));
const cachedData = full ?? ifPossible(() => readFileSync(briefCache));
const script = new Script(readFileSync(program, 'utf8'), { filename: program, cachedData });

process.once('exit', () => {
  const isLong = process.uptime() * 1000 > LONG_RUN_MS;
  if (!cachedData || script.cachedDataRejected || (isLong && !full))
    ifPossible(() => save(isLong ? fullCache : briefCache));
});
(script.runInThisContext() as (require: NodeJS.Require, filename: string) => void)(require, __filename);

function save(cache: string): void {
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
