import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { ifPossible } from '../../lib/system/if-possible.ts';

function table() {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows.map((row) => row.trim().split(/\s+/)).filter(([, , state = '']) => !state.startsWith('Z'));
}

/** The ids of all live descendants. */
export function childrenOf(pid: number, rows = table()): number[] {
  const children = rows.filter(([, parent]) => Number(parent) === pid).map(([child]) => Number(child));
  return children.flatMap((child) => [child, ...childrenOf(child, rows)]);
}

/** The arguments, each ended by NUL. Empty for a process that has ended since it was listed. */
export function commandLineOf(pid: number) {
  return ifPossible(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8')) ?? '';
}

export function stillRunning(pids: number[]) {
  return table()
    .map(([pid]) => Number(pid))
    .filter((pid) => pids.includes(pid));
}

/** The TCP addresses on which these processes listen. */
export function listenersOf(pids: number[]) {
  const rows = execFileSync('ss', ['--listening', '--tcp', '--numeric', '--processes'], { encoding: 'utf8' }).split(
    '\n',
  );
  return rows.filter((row) => pids.some((pid) => row.includes(`pid=${pid},`))).map((row) => row.split(/\s+/)[3]);
}
