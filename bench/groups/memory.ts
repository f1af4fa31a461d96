import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { IMAGES, startContainer } from '../../tests/support/docker.ts';
import { CLI, type Host } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { type Contender, notDone, timeProgram } from '../measure.ts';
import type { Row } from '../table.ts';
import { FULL_ACCESS, ourTurn, serveModel } from '../turn.ts';

const SESSIONS = 5;
export const BATCHES = 20;
export const BATCH_TURNS = 100;
export const COMPARED_BATCHES = 5;
/** Codex has unloaded its conversations by then. */
const UNLOAD_MS = 1500;
/** V8 gives memory back once a process has been quiet for a while. */
const QUIET_MS = 30_000;

/**
 * Ours: resident memory of an idle service, what five warm sessions add, and both processes late in 2,000 `exec`s.
 * Baseline: the limits; the same, early in them.
 */
export const memory: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    const container = startContainer(IMAGES.debian);
    const select = ['-w', `docker:${container}`, '--user', 'dev'];
    const turnIn = (folder: string): Contender => ourTurn(host, container, [...select, '--workdir', folder]);
    // A trigger keeps the service running when it has no session.
    const yearly = ['trigger', 'add', '--cron', '0 0 1 1 *', 'go'];
    await timeProgram(host, [process.execPath, CLI, '--yes', ...FULL_ACCESS, ...select, ...yearly], 'Next runs');
    await sleep(QUIET_MS);
    const { pid } = host.services()[0] as { pid: number };
    const idle = residentMegabytes(pid);

    for (const folder of ['/', '/tmp', '/usr', '/var', '/home/dev'].slice(0, SESSIONS)) await turnIn(folder)();
    const each = (residentMegabytes(pid) - idle) / SESSIONS;

    const turn = turnIn('/home/dev');
    const samples = { 'the service': [] as number[], "Codex's app-server": [] as number[] };
    const appServer = await newestAppServer(host);
    for (let batch = 0; batch < BATCHES; batch++) {
      for (let count = 0; count < BATCH_TURNS; count++) await turn();
      await sleep(UNLOAD_MS);
      samples['the service'].push(residentMegabytes(pid));
      samples["Codex's app-server"].push(residentMegabytes(appServer));
    }
    const under = (path: string, ours: number, limit: number): Row => ({
      ...{ path, ours: [ours], baseline: 'The limit', theirs: [limit] },
      ...{ unit: 'MB', target: { atMost: 1 } },
    });
    return [
      under('Memory of an idle service with a trigger', idle, 70),
      under(`Memory of the service for each of ${SESSIONS} warm sessions`, each, 100),
      ...Object.entries(samples).map(([name, figures]): Row => ({
        path: `Memory of ${name}, \`exec\` 1,500 to 2,000`,
        ours: figures.slice(-COMPARED_BATCHES),
        baseline: 'The same, 500 to 1,000',
        theirs: figures.slice(COMPARED_BATCHES, 2 * COMPARED_BATCHES),
        unit: 'MB',
        target: { atMost: 1.1 },
      })),
    ];
  },
};

export async function newestAppServer(host: Host): Promise<number> {
  const { stdout } = await host.run('pgrep', ['--newest', '--full', `^[^ ]*/codex app-server .*${host.root}`]);
  if (!stdout) throw notDone('No app-server is running.');
  return Number(stdout);
}

export function residentMegabytes(pid: number): number {
  return Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}
