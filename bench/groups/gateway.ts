import { setTimeout as sleep } from 'node:timers/promises';
import { IMAGES, startContainer } from '../../tests/support/docker.ts';
import { startGateway } from '../../tests/support/gateway.ts';
import type { Host } from '../../tests/support/host.ts';
import { servicesOf } from '../../tests/support/service.ts';
import { COLD_CONTAINER, coldContainer } from '../cold-container.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, inTime, notDone } from '../measure.ts';
import type { Row } from '../table.ts';
import { answerFrom, FULL_ACCESS, serveModel } from '../turn.ts';
import { BATCH_TURNS, BATCHES, COMPARED_BATCHES, newestAppServer, residentMegabytes } from './memory.ts';

const CLIENTS = 50;
/** Longer than Codex keeps a conversation loaded after its turn. */
const UNLOAD_MS = 4000;

/**
 * Ours: `POST /completion` to a running `serve`, a new conversation each time; then 50 at once.
 * Baseline: `docker run --rm … codex exec`, with Codex mounted; then 50 at once.
 */
export const gateway: Group = {
  needsDocker: true,
  async measure(host) {
    const cold = await coldContainer(host, await serveModel(host));
    const { request } = await ourGateway(host);
    const single = await interleave({ ours: request, theirs: cold }, { runs: 21 });
    const crowd = await interleave(
      { ours: atOnce(request, CLIENTS), theirs: atOnce(cold, CLIENTS) },
      { runs: 3, warmUps: 0, restMs: UNLOAD_MS },
    );
    const target = { atMost: 0.25 };
    return [
      { path: 'Gateway, request to answer', baseline: COLD_CONTAINER, unit: 'ms', target, ...single },
      { path: `Gateway, ${CLIENTS} clients at once`, baseline: `${CLIENTS} × ${COLD_CONTAINER}`, unit: 'ms', ...crowd },
    ];
  },
};

export const gatewayMemory: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    const { request, pid } = await ourGateway(host);
    const pids = { 'the service': pid, "Codex's app-server": await newestAppServer(host) };
    const samples: number[][] = [];
    for (let batch = 0; batch < BATCHES; batch++) {
      await inTime(atOnce(request, BATCH_TURNS)(), 'A batch of requests');
      await sleep(UNLOAD_MS);
      samples.push(Object.values(pids).map(residentMegabytes));
    }
    const figures = (first: number, column: number): number[] =>
      samples.slice(first, first + COMPARED_BATCHES).map((sample) => sample[column] ?? NaN);
    return Object.keys(pids).map((name, column): Row => ({
      path: `Gateway memory, ${name}, turns 1,500 to 2,000`,
      ours: figures(BATCHES - COMPARED_BATCHES, column),
      baseline: 'The same, turns 500 to 1,000',
      theirs: figures(COMPARED_BATCHES, column),
      unit: 'MB',
      target: { atMost: 1.1 },
    }));
  },
};

/** Each request is a new conversation, as each of the baseline's is. */
async function ourGateway(host: Host): Promise<{ request: Contender; pid: number }> {
  const container = startContainer(IMAGES.debian);
  const args = ['--yes', ...FULL_ACCESS, '-w', `docker:${container}`, '--user', 'dev', '--workdir', '/home/dev'];
  const { complete } = await inTime(startGateway(host, args), 'serve');
  const answer = answerFrom(container);
  const request = async (): Promise<number> => {
    const startedAt = performance.now();
    const body = (await complete({ prompt: 'go' })).body as { content?: string };
    if (body.content !== answer) throw notDone(`The gateway should have answered "${answer}": ${JSON.stringify(body)}`);
    return performance.now() - startedAt;
  };
  return { request, pid: Number(servicesOf(host.root)[0]?.pid) };
}

/** Until the last has its answer. */
function atOnce(contender: Contender, count: number): Contender {
  return async () => {
    const startedAt = performance.now();
    await Promise.all(Array.from({ length: count }, contender));
    return performance.now() - startedAt;
  };
}
