import { readFileSync } from 'node:fs';
import { ifPossible } from './if-possible.ts';

/**
 * A value that tells a running process from any other with the same id. Gives undefined once the process has ended,
 * even if its parent has not collected it.
 */
export function birthOf(pid: number, platform = process.platform): string | undefined {
  const [state, birth] = platform === 'linux' ? fromProc(pid) : fromPs(pid);
  return state && !/^[ZX]/.test(state) ? birth : undefined;
}

/** Whether any process of ours has this id, which may have been reused. Cheaper than `birthOf`. */
export function hasProcess(pid: number): boolean {
  return ifPossible(() => process.kill(pid, 0)) ?? false;
}

function fromProc(pid: number): string[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    // The start time counts from the boot.
    return [fields[0] ?? '', `${readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim()} ${fields[19]}`];
  } catch {
    return [];
  }
}

function fromPs(pid: number): string[] {
  const env = { LC_ALL: 'C', TZ: 'UTC' };
  const args = ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)];
  // Linux never needs this module, which takes some milliseconds to load.
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { stdout } = spawnSync('/bin/ps', args, { env, encoding: 'utf8', timeout: 10_000 });
  return /(\S+)\s+(.*\S)/.exec(stdout)?.slice(1) ?? [];
}
