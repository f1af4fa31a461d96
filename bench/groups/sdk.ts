import { hostname } from 'node:os';
import path from 'node:path';
import { Codex } from '@openai/codex-sdk';
import { docker, IMAGES, removeContainersOf } from '../../tests/support/docker.ts';
import { CLI, CODEX } from '../../tests/support/host.ts';
import type { Group } from '../group.ts';
import { interleave, timed } from '../measure.ts';
import { answerFrom, serveModel } from '../turn.ts';

/**
 * Ours: a turn through the real `@openai/codex-sdk` or `codex-acp`, with `codex-devpod` as its Codex.
 * Baseline: the same with the native Codex, on the host.
 */
export const sdk: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    const config = { image: IMAGES.debian, remoteUser: 'dev', updateRemoteUserUID: false };
    const folder = path.dirname(host.write({ 'project/.devcontainer.json': config }));
    removeContainersOf(folder);
    const env = { ...host.env, CODEX_DEVPOD_RUNTIME: 'docker' };
    const options = { workingDirectory: folder, sandboxMode: 'danger-full-access', skipGitRepoCheck: true } as const;
    const turnOf = (codexPathOverride: string) => async () =>
      (await new Codex({ codexPathOverride, env }).startThread(options).run('go')).finalResponse;

    // The first turn makes the container, and installs Codex in it.
    await turnOf(CLI)();
    const container = docker('ps', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`);
    const times = await interleave(
      { ours: timed(turnOf(CLI), answerFrom(container)), theirs: timed(turnOf(CODEX), `ran on ${hostname()}.`) },
      { runs: 21, warmUps: 3 },
    );
    const baseline = 'the same SDK with Codex on the host';
    return [{ path: 'an SDK turn, Docker devcontainer, warm', baseline, unit: 'ms', ...times, target: { atMost: 1 } }];
  },
};
