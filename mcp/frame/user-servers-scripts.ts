import { statSync } from 'node:fs';
import path from 'node:path';
import { listFolder, readText, readUpTo } from '../../lib/system/files.ts';
import { ifPossible } from '../../lib/system/if-possible.ts';
import { configPath } from '../../lib/system/paths.ts';
import { isExecutable } from '../../lib/system/processes.ts';
import type { SetupProblem, UserServer } from './tool.ts';

/** The start of a script's inline metadata (PEP 723). */
const INLINE_METADATA = /^# \/\/\/ script\s*$/m;

/** Each script in the config folder's `mcp/` is a stdio server, named after its file. */
export function scriptServers(): UserServer[] {
  const folder = configPath('mcp');
  return listFolder(folder).flatMap((source) => {
    const { name, base } = path.parse(source);
    if (/^[_.]|~$/.test(base) || !statSync(source, { throwIfNoEntry: false })?.isFile()) return [];
    const [command, ...args] = commandOf(source, folder);
    return command ? { name, source, settings: { command, args, cwd: folder } } : [];
  });
}

/** A script that was saved on Windows may not start, and the error would then blame something else. */
export function scriptProblems(script: string, runsItself: boolean): SetupProblem[] {
  const start = (ifPossible(() => readUpTo(script, 256)) ?? '').toString('latin1');
  const flaw = [
    /^(\xff\xfe|\xfe\xff)/.test(start) && 'is not UTF-8 text',
    runsItself && start.startsWith('\xef\xbb\xbf#!') && 'has a byte order mark before its #!',
    runsItself && /^#!.*\r/.test(start) && 'has Windows line endings',
  ].find(Boolean);
  const fix = 'Save it as UTF-8, with LF line endings and no byte order mark.';
  return flaw ? [{ problem: `The MCP script ${script} ${flaw}.`, fix }] : [];
}

function commandOf(script: string, folder: string): string[] {
  if (/\.m?js$/i.test(script)) return [process.execPath, script];
  if (!/\.py$/i.test(script)) return isExecutable(script) ? [script] : [];
  const python = ['.venv', 'venv'].map((name) => path.join(folder, name, 'bin/python')).find(isExecutable);
  if (!python && INLINE_METADATA.test(readText(script) ?? '')) return ['uv', 'run', '--quiet', '--script', script];
  return [python ?? 'python3', '-u', script];
}
