import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { IMAGES, startContainer } from '../../tests/support/docker.ts';
import type { Host } from '../../tests/support/host.ts';
import { COLD_CONTAINER, coldContainer } from '../cold-container.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, inTime, notDone } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import { answerFrom, FULL_ACCESS, serveModel } from '../turn.ts';

/** The user's choice and no cost of ours, so it is taken off each figure. Noticing the file is not. */
const SETTLE_MS = 50;
const IDLE_MS = 30_000;
const CLOCK_TICK_MS = 10;
const [FOLDERS, FILES_IN_EACH] = [1000, 100];

interface Running {
  startMs: number;
  event: Contender;
  memoryMb(): number;
  cpuMs(): number;
  stop(): Promise<unknown>;
}

/**
 * Ours: from a file's write to the answer, less 50 ms of `--watch-debounce`; also with 100,000 files in 1,000 folders.
 * Baseline: `docker run --rm … codex exec`; a monitor of an empty folder.
 */
export const monitor: Group = {
  needsDocker: true,
  async measure(host) {
    const model = await serveModel(host);
    const cold = await coldContainer(host, model);
    const [small, large] = [path.join(host.root, 'in/small'), path.join(host.root, 'in/large')];
    mkdirSync(path.join(small, '0'), { recursive: true });
    for (let folder = 0; folder < FOLDERS; folder++) {
      mkdirSync(path.join(large, `${folder}`), { recursive: true });
      for (let file = 0; file < FILES_IN_EACH; file++) writeFileSync(path.join(large, `${folder}/${file}.txt`), '');
    }
    const container = startContainer(IMAGES.debian, '--volume', `${host.root}/in:/in`);
    const start = (folder: string): Promise<Running> => startMonitor(host, container, folder);
    const timeStart = (folder: string) => async (): Promise<number> => {
      const running = await start(folder);
      await running.stop();
      return running.startMs;
    };

    // This one installs Codex in the container.
    await timeStart(small)();
    const first = { theirs: [await timeStart(small)()], ours: [await timeStart(large)()] };
    const again = await interleave({ ours: timeStart(large), theirs: timeStart(small) }, { runs: 3, warmUps: 0 });
    const [few, many] = [await start(small), await start(large)];
    const events = await interleave({ few: few.event, many: many.event, cold }, { runs: 15 });
    const busyMs = many.cpuMs();
    await sleep(IDLE_MS);
    const idle = { ours: [many.cpuMs() - busyMs], theirs: [IDLE_MS] };
    const memory = { ours: [many.memoryMb()], theirs: [few.memoryMb()] };

    const answer = { unit: 'ms', theirs: events.cold, baseline: COLD_CONTAINER, target: { atMost: 0.25 } } as const;
    const [tree, baseline] = ['Monitor of 100,000 files', 'Monitor of an empty folder'];
    return [
      { path: 'Settled file event to answer', ours: events.few, ...answer },
      { path: `${tree}: settled event to answer`, ours: events.many, ...answer },
      { path: `${tree}: first start`, unit: 'ms', ...first, baseline },
      { path: `${tree}: later start`, unit: 'ms', ...again, baseline },
      { path: `${tree}: peak memory`, unit: 'MB', ...memory, baseline },
      { path: `${tree}: idle CPU time`, unit: 'ms', ...idle, baseline: 'One core', target: { atMost: 0.01 } },
    ];
  },
};

async function startMonitor(host: Host, container: string, folder: string): Promise<Running> {
  const answer = answerFrom(container);
  // Each folder has a service of its own, so that its memory and CPU time can be told.
  const options = { env: { XDG_STATE_HOME: path.join(host.root, `state-${path.basename(folder)}`) } };
  const startedAt = performance.now();
  const { child, output, done } = host.startCli(
    [
      ...['-w', `docker:${container}`, '--user', 'dev', '--workdir', '/in', ...FULL_ACCESS],
      ...['monitor', '--watch-path', folder, '--watch-template', 'go', '--watch-debounce', String(SETTLE_MS / 1000)],
    ],
    options,
  );
  const stop = (): Promise<unknown> => (child.kill(), done.then(() => host.cli(['service', 'stop', '--yes'], options)));
  onTestFinished(stop);
  const until = async (stream: Readable, isThere: () => boolean): Promise<void> => {
    while (!isThere()) {
      if (!Array.isArray(await inTime(Promise.race([once(stream, 'data'), done]), 'The monitor')))
        throw notDone(`The monitor ended:\n${output.stderr}`);
    }
  };
  await until(child.stderr, () => output.stderr.includes('Watching '));
  const startMs = performance.now() - startedAt;
  const { pid } = JSON.parse((await host.cli(['service', 'status', '--json'], options)).stdout) as { pid: number };
  const about = (name: string): string => readFileSync(`/proc/${pid}/${name}`, 'utf8');
  let count = 0;
  return {
    startMs,
    async event() {
      const [before, name] = [output.stdout.length, `0/event-${++count}.txt`];
      const writtenAt = performance.now();
      writeFileSync(path.join(folder, name), 'news');
      await until(child.stdout, () => output.stdout.includes(answer, before));
      const tookMs = performance.now() - writtenAt - SETTLE_MS;
      await until(child.stderr, () => output.stderr.includes(`(created ${name}): succeeded`));
      return tookMs;
    },
    memoryMb: () => Number(/VmHWM:\s+(\d+)/.exec(about('status'))?.[1]) / 1024,
    cpuMs() {
      const [user, system] = about('stat').split(') ')[1]?.split(' ').slice(11) ?? [];
      return (Number(user) + Number(system)) * CLOCK_TICK_MS;
    },
    stop,
  };
}
