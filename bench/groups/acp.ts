import { hostname } from 'node:os';
import path from 'node:path';
import { openAcp } from '../../tests/support/acp.ts';
import { docker, IMAGES, removeContainersOf } from '../../tests/support/docker.ts';
import { CLI, CODEX } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { interleave, timed } from '../measure.ts';
import { answerFrom, serveModel } from '../turn.ts';

const VARIABLES = {
  INITIAL_AGENT_MODE: 'agent-full-access',
  CODEX_DEVPOD_RUNTIME: 'docker',
  CODEX_DEVPOD_SANDBOX: 'danger-full-access',
};

/**
 * Ours: a turn through the real `@openai/codex-sdk` or `codex-acp`, with `codex-devpod` as its Codex.
 * Baseline: the same with the native Codex, on the host.
 */
export const acp: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    const config = { image: IMAGES.debian, remoteUser: 'dev', updateRemoteUserUID: false };
    const folder = path.dirname(host.write({ 'project/.devcontainer.json': config }));
    removeContainersOf(folder);
    const open = async (codex: string): Promise<{ turn: () => Promise<string>; close: () => unknown }> => {
      const { start, prompt, close } = await openAcp(host, VARIABLES, codex);
      const session = await start(folder);
      return { turn: () => prompt(session, 'go'), close };
    };
    const fromStart = (codex: string) => async (): Promise<string> => {
      const { turn, close } = await open(codex);
      return turn().finally(() => void close());
    };

    // The first turn makes the container, and installs Codex in it.
    await fromStart(CLI)();
    const inside = answerFrom(docker('ps', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`));
    const onHost = `ran on ${hostname()}.`;
    const schedule = { runs: 15, warmUps: 3, restMs: 300 };
    const first = await interleave(
      { ours: timed(fromStart(CLI), inside), theirs: timed(fromStart(CODEX), onHost) },
      schedule,
    );
    const [ours, theirs] = [await open(CLI), await open(CODEX)];
    const later = await interleave({ ours: timed(ours.turn, inside), theirs: timed(theirs.turn, onHost) }, schedule);
    const row = { baseline: 'the same codex-acp with Codex on the host', unit: 'ms', target: { atMost: 1 } } as const;
    return [
      { ...row, ...first, path: "an ACP turn from the agent's start, Docker devcontainer, warm" },
      { ...row, ...later, path: 'a later ACP turn' },
    ];
  },
};
