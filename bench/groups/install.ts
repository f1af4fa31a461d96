import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { quoteCommand } from '../../lib/system/quote.ts';
import { CODEX, ROOT } from '../../tests/support/host.ts';
import { sshWorkspace } from '../../tests/support/ssh.ts';
import type { Group } from '../group.ts';
import { interleave, timeProgram } from '../measure.ts';
import { ourTurn, serveModel } from '../turn.ts';

const MEGABITS = 50;
const THROTTLE = [process.execPath, path.join(ROOT, 'bench/throttle.js'), String((MEGABITS * 1e6) / 8)];

/**
 * Ours: a first turn over `ssh://` with an empty cache: compressing, sending, verifying and the turn.
 * Baseline: `cat` of the uncompressed executable over the same link.
 */
export const install: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    // A first run has no compressed copy yet.
    Object.assign(host.env, { XDG_CACHE_HOME: path.join(host.root, 'cache') });
    const { workspace, container, configFile } = sshWorkspace(host);
    const config = readFileSync(configFile, 'utf8');
    host.write({ [configFile]: config.replace('ProxyCommand', (word) => `${word} ${quoteCommand(THROTTLE)} |`) });

    const { size } = statSync(CODEX);
    const sendRaw = ['sh', '-c', 'exec ssh box "cat >raw && wc -c <raw" <"$1"', 'sh', CODEX];
    // The link sets the pace, so one run each is enough.
    const { ours, theirs } = await interleave(
      { ours: ourTurn(host, container, ['-w', workspace]), theirs: () => timeProgram(host, sendRaw, String(size)) },
      { runs: 1, warmUps: 0 },
    );
    const seconds = (samples: number[]): number[] => samples.map((ms) => ms / 1000);
    return [
      {
        path: `first install and turn, ${MEGABITS} Mbit/s`,
        baseline: `sending the raw ${Math.round(size / 1e6)} MB executable`,
        unit: 's',
        ours: seconds(ours),
        theirs: seconds(theirs),
        target: { atMost: 0.5 },
      },
    ];
  },
};
