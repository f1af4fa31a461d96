import { TurnClient } from '../../lib/bridge/turn-client.ts';
import { CLIENTS } from '../../lib/session/clients.ts';
import { openSession } from '../../lib/session/session.ts';
import { Cleanup } from '../../lib/system/cleanup.ts';
import { PACKS } from '../../mcp/packs/registry.ts';
import { IMAGES, startContainer } from '../../tests/support/docker.ts';
import type { Host } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, notDone } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import type { Row } from '../table.ts';
import { answerFrom, ourTurn, serveModel } from '../turn.ts';

const ALL = Object.keys(PACKS);

/**
 * Ours: a turn with every tool pack on.
 * Baseline: the same with none.
 */
export const tools: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    const container = startContainer(IMAGES.debian);
    const select = ['-w', `docker:${container}`];
    const starts = await interleave(
      {
        ours: ourTurn(host, container, [...select, '--tools', ALL.join()]),
        theirs: ourTurn(host, container, select),
      },
      { runs: 15 },
    );
    enter(host);
    const [withPacks, without] = [await warmTurns(container, ALL), await warmTurns(container, [])];
    const fresh = await interleave({ ours: withPacks.fresh, theirs: without.fresh }, { runs: 15 });
    const resumed = await interleave({ ours: withPacks.resumed, theirs: without.resumed }, { runs: 15 });
    const against: Omit<Row, 'path' | 'ours' | 'theirs'> = { baseline: 'no packs', unit: 'ms', target: { plus: 50 } };
    return [
      { path: '`exec`, all tool packs', ...starts, ...against },
      { path: 'Warm bridge, all tool packs, new conversation', ...fresh, ...against },
      { path: 'Warm bridge, all tool packs, same conversation', ...resumed, ...against },
    ];
  },
};

/** Gives this process the host's environment until the group ends. */
function enter(host: Host): void {
  const replaceWith = (env: NodeJS.ProcessEnv): void => {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, env);
  };
  const before = { ...process.env };
  replaceWith(host.env);
  onTestFinished(() => replaceWith(before));
}

/** Turns as the queue runs them: each opens its conversation, and lets go of it afterwards. */
async function warmTurns(container: string, packs: string[]): Promise<Record<'fresh' | 'resumed', Contender>> {
  const cleanup = new Cleanup();
  onTestFinished(() => cleanup.run());
  const { bridge, hostCodex } = await openSession(
    { settings: { workspace: `docker:${container}`, sandbox: 'danger-full-access', tools: packs } },
    CLIENTS.runs,
    cleanup,
  );
  const client = await TurnClient.connect(bridge, hostCodex.version);
  cleanup.add(() => client.close());
  const expected = answerFrom(container);
  let latest: string | undefined;
  const turn = async (stored: string | undefined): Promise<number> => {
    const startedAt = performance.now();
    latest = await client.open(stored, undefined);
    const { answer, error } = await client.run({
      threadId: latest,
      prompt: 'go',
      signal: new AbortController().signal,
    });
    if (!answer?.includes(expected)) throw notDone(`A turn should have said "${expected}": ${error ?? answer}`);
    return performance.now() - startedAt;
  };
  return { fresh: () => turn(undefined), resumed: () => turn(latest) };
}
