import { docker } from '../../tests/support/docker.ts';
import { CODEX, type Host } from '../../tests/support/host.ts';
import { sshWorkspace } from '../../tests/support/ssh.ts';
import { connectBare, greetExecServer, roundTrip, type RunCommand } from '../exec-client.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, inTime } from '../measure.ts';
import { connectToOurRelay } from '../our-relay.ts';
import type { Row } from '../table.ts';
import { ourTurn, serveModel } from '../turn.ts';

const MEGABYTES = 100;
const BARE_CODEX = '/opt/codex';

/**
 * Ours: `echo`, and 100 MB from `head`, through the built CLI's relay. The benchmark takes the app-server's place.
 * Baseline: the same requests to exec-server on the stdio of `docker exec -i` or `ssh`.
 */
export const relay: Group = {
  needsDocker: true,
  async measure(host) {
    await serveModel(host);
    const { workspace, container, directory } = sshWorkspace(host);
    const inDocker = ['-w', `docker:${container}`, '--user', 'dev', '--workdir', directory];
    await ourTurn(host, container, inDocker)();
    docker('cp', CODEX, `${container}:${BARE_CODEX}`);
    return [
      ...(await compare(host, 'Docker', inDocker, ['docker', 'exec', '-i'], ['--user', 'dev', container])),
      ...(await compare(host, '`ssh://`', ['-w', workspace], ['ssh'], ['box'])),
    ];
  },
};

async function compare(host: Host, name: string, ourArgs: string[], tool: string[], where: string[]): Promise<Row[]> {
  const relayed = await inTime(greetExecServer(await connectToOurRelay(host, ourArgs)), 'The relay');
  const bare = await inTime(greetExecServer(connectBare(host, [...tool, ...where, BARE_CODEX])), 'exec-server');
  const trips = await interleave(
    { ours: roundTrip(relayed), theirs: roundTrip(bare) },
    { runs: 201, warmUps: 50, restMs: 0 },
  );
  const rates = await interleave({ ours: outputRate(relayed), theirs: outputRate(bare) }, { runs: 5, warmUps: 1 });
  const baseline = `exec-server over bare \`${tool.join(' ')}\``;
  return [
    { path: `one command's round trip, ${name}`, baseline, unit: 'ms', target: { plus: 1 }, ...trips },
    { path: `${MEGABYTES} MB of output, ${name}`, baseline, unit: 'MB/s', target: { atLeast: 0.8 }, ...rates },
  ];
}

function outputRate(run: RunCommand): Contender {
  const bytes = MEGABYTES * 1e6;
  return async () => MEGABYTES / ((await run(['/usr/bin/head', '-c', String(bytes), '/dev/zero'], bytes)) / 1000);
}
