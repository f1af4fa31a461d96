import { sshWorkspace } from '../../tests/support/ssh.ts';
import type { Group } from '../group.ts';
import { interleave } from '../measure.ts';
import { hostTurn, ourTurn, serveModel } from '../turn.ts';

/**
 * Ours: `codex-devpod -w ssh://… exec`.
 * Baseline: `codex exec` on the host.
 */
export const ssh: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    const { workspace, container } = sshWorkspace(host);
    const contenders = { ours: ourTurn(host, container, ['-w', workspace]), theirs: hostTurn(host) };
    const samples = await interleave(contenders, { runs: 9 });
    return [{ path: '`exec`, `ssh://`', baseline: '`codex exec` on the host, native', unit: 'ms', ...samples }];
  },
};
