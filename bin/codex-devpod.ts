#!/usr/bin/env node
// Runs the bundled program with V8's code cache, which saves a tenth of a turn. Node 20 has no such cache of its own.
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { ifPossible } from '../lib/system/if-possible.ts';
import { xdgFolder } from '../lib/system/paths.ts';
import { wholeTurn } from '../lib/system/whole-turn.ts';

// The cache holds only what has been compiled, so it is final only after a whole turn. V8 drops code that has been idle
// for some seconds, so a long run saves early.
const SAVE_BY_MS = 2000;
const CHECKSUM_BYTES = 4;

const program = path.join(__dirname, 'program.js');
const { ino, ctimeMs } = statSync(program);
// A client of the service needs a small part of the code that runs a session, and loads a small cache sooner.
const runsSessions = process.argv[2] === '__serve' || process.env.CI || process.argv.includes('--no-service');
const finalCache = path.join(
  xdgFolder('CACHE', process.env),
  'codex-devpod/code',
  runsSessions ? 'sessions' : 'client',
  `${process.version}-${ino}-${ctimeMs}`,
);
const interimCache = `${finalCache}-interim`;
const final = ifPossible(() => load(finalCache));
const cachedData = final ?? ifPossible(() => load(interimCache));
// The build makes sure that the program is ASCII, which need not be decoded.
const script = new Script(readFileSync(program, 'latin1'), { filename: program, cachedData });

if (!final || script.cachedDataRejected) {
  let hasRunTurn = false;
  wholeTurn.subscribe(() => (hasRunTurn = true));
  const saveAtExit = (): void => {
    if (hasRunTurn) ifPossible(() => save(finalCache));
    else if (!cachedData || script.cachedDataRejected) ifPossible(() => save(interimCache));
  };
  process.once('exit', saveAtExit);
  setTimeout(() => {
    process.off('exit', saveAtExit);
    ifPossible(() => save(hasRunTurn ? finalCache : interimCache));
  }, SAVE_BY_MS).unref();
}
(script.runInThisContext() as (require: NodeJS.Require, filename: string) => void)(require, __filename);

/** V8 does not check a cache's body, and crashes on a damaged one. So ours ends with a checksum. */
function load(cache: string): Buffer | undefined {
  const bytes = readFileSync(cache);
  const code = bytes.subarray(0, -CHECKSUM_BYTES);
  return code.length > 0 && crc32(code) === bytes.readUInt32BE(code.length) ? code : undefined;
}

function save(cache: string): void {
  const draft = `${cache}.${process.pid}`;
  rmSync(path.dirname(cache), { recursive: true, force: true });
  mkdirSync(path.dirname(cache), { recursive: true, mode: 0o700 });
  const code = script.createCachedData();
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32BE(crc32(code));
  writeFileSync(draft, Buffer.concat([code, checksum]));
  renameSync(draft, cache);
}
