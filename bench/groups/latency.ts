import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { fieldsOf } from '../../lib/system/fields.ts';
import { findOnPath } from '../../lib/system/processes.ts';
import { quote, quoteCommand } from '../../lib/system/quote.ts';
import { docker, IMAGES } from '../../tests/support/docker.ts';
import { startGateway } from '../../tests/support/gateway.ts';
import { CLI, CODEX, type Host, ROOT } from '../../tests/support/host.ts';
import { imageWithCodex } from '../../tests/support/provision.ts';
import { sshWorkspace } from '../../tests/support/ssh.ts';
import { connectBare, greetExecServer, roundTrip } from '../exec-client.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, inTime, timed, timeProgram } from '../measure.ts';
import { connectToOurRelay } from '../our-relay.ts';
import { SHARED_DIRECTORY, withRemoteExecServer } from '../plain-remote.ts';
import { greetStdioServer } from '../stdio-server.ts';
import type { Row } from '../table.ts';
import {
  answerFrom,
  FULL_ACCESS,
  type Model,
  MOUNT_CODEX,
  MOUNTED_CODEX,
  ourTurn,
  PLAIN_EXEC,
  serveModel,
} from '../turn.ts';

const ROUND_TRIP_MS = 80;
const DELAY = quoteCommand([process.execPath, path.join(ROOT, 'bench/delay.js'), String(ROUND_TRIP_MS / 2)]);
const OVER_SSH = ['-w', `ssh://box${SHARED_DIRECTORY}`];
const EXEC_SERVER = [MOUNTED_CODEX, 'exec-server', '--listen', 'stdio'];
/** A model thinks between two calls, for at least this long. */
const BETWEEN_CALLS_MS = 300;

interface Setting {
  host: Host;
  model: Model;
  container: string;
}

type Comparison = Omit<Row, 'unit'>;

/**
 * Ours: over SSH with 80 ms of round trip: `exec`, a gateway request, `echo`, `shell -- true`, `file_read` through
 * `mcp files`, and `exec` with `DOCKER_HOST=ssh://…`.
 * Baseline: over the same link: `codex exec` and a running app-server, each with exec-server over bare `ssh`; `ssh
 * HOST true`; `cat` on an open connection; `docker exec -i`.
 *
 * On such a link, the time is mostly the number of waits for the far side. `exec` in a new session has 15: SSH's
 * handshake and channel 9, our script 1, Codex's reads 3, the command 1, and the workspace's clean-up 1. The last
 * stays, since the workspace could otherwise take our exit for an outage. A warm turn keeps Codex's reads and the
 * command, and adds one to check the session.
 */
export const latency: Group = {
  needsDocker: true,
  async measure(host) {
    const setting = { host, model: await serveModel(host), container: await startDistantHost(host) };
    const rows: Row[] = [];
    for (const compare of [turns, warmTurns, commands, shells, fileTools, remoteEngine]) {
      const row = await compare(setting);
      rows.push({ ...row, path: `${ROUND_TRIP_MS} ms away: ${row.path}`, unit: 'ms' });
    }
    return rows;
  },
};

/** It is `box` to `ssh`, and its root reaches this machine's engine. */
async function startDistantHost(host: Host): Promise<string> {
  const engine = docker('context', 'inspect', '--format', '{{.Endpoints.docker.Host}}');
  const socket = engine.replace('unix://', '');
  const runArgs = [
    ...MOUNT_CODEX,
    ...['--volume', `${socket}:/var/run/docker.sock`, '--volume', `${findOnPath('docker')}:/usr/bin/docker:ro`],
    // Plain Codex has exec-server look up its own name.
    ...['--hostname', 'box', '--add-host', 'box:127.0.0.1'],
  ];
  const { container, configFile } = sshWorkspace(host, { image: await imageWithCodex(IMAGES.debian), runArgs });
  docker('exec', container, 'cp', '-r', '/home/dev/.ssh', '/root');
  const config = readFileSync(configFile, 'utf8');
  // The engine is named, since a DOCKER_HOST that leads through this very command would have it start itself.
  const delayed = (_line: string, rest: string): string =>
    `ProxyCommand ${DELAY} | docker --host ${quote(engine)} ${rest} | ${DELAY}`;
  host.write({ [configFile]: config.replace(/ProxyCommand docker (.*)/, delayed) });
  return container;
}

async function turns({ host, model, container }: Setting): Promise<Comparison> {
  const options = withRemoteExecServer(host, model, ['ssh', 'box', ...EXEC_SERVER]);
  const theirs: Contender = () => timeProgram(host, [CODEX, ...PLAIN_EXEC], 'ran on box.', options);
  const samples = await interleave({ ours: ourTurn(host, container, OVER_SSH), theirs }, { runs: 5 });
  return {
    path: '`exec`, warm',
    baseline: 'Codex with exec-server over bare `ssh`',
    target: { atMost: 0.33 },
    ...samples,
  };
}

async function warmTurns({ host, model, container }: Setting): Promise<Comparison> {
  const answer = answerFrom(container);
  const { complete } = await inTime(startGateway(host, ['--yes', ...FULL_ACCESS, ...OVER_SSH]), 'serve');
  const options = withRemoteExecServer(host, model, ['ssh', 'box', ...EXEC_SERVER]);
  const codex = await greetStdioServer(host, [CODEX, 'app-server'], options);
  const plainTurn = async (): Promise<unknown> => {
    const { thread } = await codex.call('thread/start', { sandbox: 'danger-full-access', approvalPolicy: 'never' });
    const completed = codex.next('turn/completed');
    await codex.call('turn/start', { threadId: fieldsOf(thread).id, input: [{ type: 'text', text: 'go' }] });
    return completed;
  };
  const samples = await interleave(
    { ours: timed(() => complete({ prompt: 'go' }), answer), theirs: timed(plainTurn, answer) },
    { runs: 9, restMs: BETWEEN_CALLS_MS },
  );
  return { path: 'a turn on a warm bridge', baseline: "Codex's running app-server, over bare `ssh`", ...samples };
}

async function commands({ host }: Setting): Promise<Comparison> {
  const relayed = await inTime(greetExecServer(await connectToOurRelay(host, OVER_SSH)), 'The relay');
  const bare = await inTime(greetExecServer(connectBare(host, ['ssh', 'box', MOUNTED_CODEX])), 'exec-server');
  const samples = await interleave({ ours: roundTrip(relayed), theirs: roundTrip(bare) }, { runs: 21, restMs: 0 });
  return { path: "one command's round trip", baseline: 'exec-server over bare `ssh`', ...samples };
}

async function shells({ host }: Setting): Promise<Comparison> {
  const samples = await interleave(
    {
      ours: () => timeProgram(host, [process.execPath, CLI, ...OVER_SSH, 'shell', '--', 'true'], ''),
      theirs: () => timeProgram(host, ['ssh', 'box', 'true'], ''),
    },
    { runs: 5, warmUps: 1 },
  );
  return { path: '`shell -- true`', baseline: '`ssh HOST true`', ...samples };
}

async function fileTools({ host, container }: Setting): Promise<Comparison> {
  const file = `${SHARED_DIRECTORY}/menu.txt`;
  docker('exec', container, 'sh', '-c', 'echo espresso >"$1"', 'sh', file);
  const server = await greetStdioServer(host, [process.execPath, CLI, ...OVER_SSH, 'mcp', 'files']);
  const shared = ['-S', path.join(host.root, 'ssh-socket'), 'box'];
  const { child } = host.startProgram('ssh', ['-M', ...shared, 'echo ready && exec sleep 3600']);
  await inTime(once(child.stdout, 'data'), 'ssh');
  const read = { name: 'file_read', arguments: { file_path: file } };
  const samples = await interleave(
    {
      ours: timed(() => server.call('tools/call', read), 'espresso'),
      theirs: () => timeProgram(host, ['ssh', ...shared, 'cat', file], 'espresso'),
    },
    { runs: 7, warmUps: 1, restMs: BETWEEN_CALLS_MS },
  );
  return { path: '`file_read`', baseline: '`ssh HOST cat` on an open connection', ...samples };
}

async function remoteEngine({ host, model, container }: Setting): Promise<Comparison> {
  const options = withRemoteExecServer(host, model, ['docker', 'exec', '-i', '-u', 'dev', container, ...EXEC_SERVER]);
  Object.assign(host.env, { DOCKER_HOST: 'ssh://root@box' });
  const select = ['-w', `docker:${container}`, '--user', 'dev', '--workdir', SHARED_DIRECTORY];
  const theirs: Contender = () => timeProgram(host, [CODEX, ...PLAIN_EXEC], 'ran on box.', options);
  const samples = await interleave({ ours: ourTurn(host, container, select), theirs }, { runs: 5 });
  return {
    path: '`exec`, `DOCKER_HOST=ssh://…`',
    baseline: 'Codex with exec-server over `docker exec -i`',
    ...samples,
  };
}
