import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { Failure } from '../../lib/system/errors.ts';
import { run } from '../../lib/system/processes.ts';
import { childrenOf } from '../../tests/support/processes.ts';

export interface Usage {
  megabytes: number;
  handles: number;
}

const CONTAINER_CENSUS = String.raw`
for process in /proc/[0-9]*; do
  [ -O "$process" ] && [ "$process" != /proc/$$ ] || continue
  set -- "$process"/fd/*
  read -r _ pages _ <"$process/statm" && read -r name <"$process/comm" && echo "$pages $# $name"
done 2>/dev/null; true`;
const PAGES_IN_MEGABYTE = 256;

export function usageOf(pid: number | undefined): Usage {
  const megabytes = Number(about(pid, 'statm', readText)?.split(' ')[1]) / PAGES_IN_MEGABYTE;
  return { megabytes, handles: about(pid, 'fd', (folder) => readdirSync(folder).length) ?? NaN };
}

/** A process with its descendants. Pages that they share count once, and children that have ended count for CPU time. */
export function usageOfTree(pid: number): { megabytes: number; cpuMs: number } {
  const total = { megabytes: 0, cpuMs: 0 };
  for (const one of [pid, ...childrenOf(pid)]) {
    total.megabytes += Number(/^Pss:\s+(\d+)/m.exec(about(one, 'smaps_rollup', readText) ?? '')?.[1] ?? 0) / 1024;
    for (const ticks of about(one, 'stat', readText)?.split(') ')[1]?.split(' ').slice(11, 15) ?? [])
      total.cpuMs += Number(ticks) * 10;
  }
  return total;
}

export function variablesOf(pid: number): string[] {
  return about(pid, 'environ', readText)?.split('\0') ?? [];
}

export function appServersOf(pid: number | undefined): number[] {
  const descendants = pid === undefined ? [] : childrenOf(pid);
  return descendants.filter((child) => about(child, 'cmdline', readText)?.split('\0')[1] === 'app-server');
}

export function nameOf(pid: number): string | undefined {
  return about(pid, 'comm', readText)?.trim();
}

/** The command lines of those that work or have their home in this folder, which also finds any that have lost their parent. */
export function processesIn(folder: string): string[] {
  return readdirSync('/proc')
    .map(Number)
    .filter(
      (pid) =>
        about(pid, 'cwd', (link) => readlinkSync(link))?.startsWith(folder) ||
        variablesOf(pid).some((variable) => variable.startsWith(`HOME=${folder}`)),
    )
    .map(
      (pid) =>
        `${pid} ${about(pid, 'cmdline', readText)
          ?.replaceAll(/[\0\s]+/g, ' ')
          .slice(0, 100)}`,
    );
}

/** Those of the workspace's user. */
export async function processesInContainer(container: string): Promise<(Usage & { name: string })[]> {
  const lines = await engine('exec', '--user', 'dev', container, 'sh', '-c', CONTAINER_CENSUS);
  return [...lines.matchAll(/^(\d+) (\d+) (.*)/gm)].map(([, pages, handles, name = '']) => ({
    name,
    megabytes: Number(pages) / PAGES_IN_MEGABYTE,
    handles: Number(handles),
  }));
}

/** Runs `docker` without holding up the model and the links, which this process serves. */
export async function engine(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await run('docker', args, { timeoutMs: 120_000 });
  if (status === 0) return stdout;
  throw new Failure('not-completed', `docker ${args[0]} failed: ${stderr}`, { fix: 'Check the engine.' });
}

/** Undefined if the process has ended. */
function about<Fact>(pid: number | undefined, name: string, read: (file: string) => Fact): Fact | undefined {
  try {
    return read(`/proc/${pid}/${name}`);
  } catch {
    return undefined;
  }
}

function readText(file: string): string {
  return readFileSync(file, 'utf8');
}
