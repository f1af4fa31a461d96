#!/usr/bin/env node
// Runs the bundled program with V8's code cache, which saves a tenth of a turn. Node 20 has no such cache of its own.
import { fstatSync, mkdirSync, openSync, readFileSync, readSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { ifPossible } from '../lib/system/if-possible.ts';
import { xdgFolder } from '../lib/system/paths.ts';
import { wholeTurn } from '../lib/system/whole-turn.ts';
import { FIRST_PART_LIMIT, SEPARATOR } from './parts.json';

// The cache holds only what has been compiled, so it is final only after a whole turn. V8 drops code that has been idle
// for some seconds, so a long run saves early.
const SAVE_BY_MS = 2000;
const CHECKSUM_BYTES = 4;

/** The modules that one part offers to the other, by path. */
type Table = Record<string, () => unknown>;
type Part = (require: NodeJS.Require, filename: string, otherTable: () => Table) => Table;

const program = path.join(__dirname, 'program.js');
// The file stays open, since an update may replace it before the second part is needed.
const descriptor = openSync(program, 'r');
const { ino, ctimeMs, size } = fstatSync(descriptor);
const head = read(0, FIRST_PART_LIMIT);
const cut = head.indexOf(SEPARATOR);
// A client of the service uses other functions than a process that runs sessions, so each has caches of its own.
const role =
  process.argv[2] === '__serve' || process.env.CI || process.argv.includes('--no-service') ? 'sessions' : 'client';
let hasRunTurn = false;
wholeTurn.subscribe(() => (hasRunTurn = true));

let second: Table | undefined;
const first: Table = run(1, head.subarray(0, cut), () => (second ??= run(2, read(cut, size - cut), () => first)));
first['bin/program.ts']?.();

function read(position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, { position }));
}

function run(part: number, text: Buffer, otherTable: () => Table): Table {
  const folder = path.join(xdgFolder('CACHE', process.env), `codex-devpod/code/${role}-${part}`);
  const finalCache = path.join(folder, `${process.version}-${ino}-${ctimeMs}`);
  const interimCache = `${finalCache}-interim`;
  const final = ifPossible(() => load(finalCache));
  const cachedData = final ?? ifPossible(() => load(interimCache));
  // The build makes sure that the program is ASCII, which need not be decoded.
  const script = new Script(text.toString('latin1'), { filename: `${program}#${part}`, cachedData });

  if (!final || script.cachedDataRejected) {
    const saveAtExit = (): void => {
      if (hasRunTurn) ifPossible(() => save(script, finalCache));
      else if (!cachedData || script.cachedDataRejected) ifPossible(() => save(script, interimCache));
    };
    process.once('exit', saveAtExit);
    setTimeout(() => {
      process.off('exit', saveAtExit);
      ifPossible(() => save(script, hasRunTurn ? finalCache : interimCache));
    }, SAVE_BY_MS).unref();
  }
  return (script.runInThisContext() as Part)(require, __filename, otherTable);
}

/** V8 does not check a cache's body, and crashes on a damaged one. So ours ends with a checksum. */
function load(cache: string): Buffer | undefined {
  const bytes = readFileSync(cache);
  const code = bytes.subarray(0, -CHECKSUM_BYTES);
  return code.length > 0 && crc32(code) === bytes.readUInt32BE(code.length) ? code : undefined;
}

function save(script: Script, cache: string): void {
  const draft = `${cache}.${process.pid}`;
  rmSync(path.dirname(cache), { recursive: true, force: true });
  mkdirSync(path.dirname(cache), { recursive: true, mode: 0o700 });
  const code = script.createCachedData();
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32BE(crc32(code));
  writeFileSync(draft, Buffer.concat([code, checksum]));
  renameSync(draft, cache);
}
