import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../lib/system/errors.ts';
import { poll } from '../../lib/system/poll.ts';
import { clusterNamespace, hasCluster } from '../../tests/support/cluster.ts';
import { IMAGES } from '../../tests/support/docker.ts';
import { CODEX, type Host } from '../../tests/support/host.ts';
import { projectForTasks } from '../../tests/support/task-project.ts';
import { writeFiles } from '../files-tree.ts';
import type { Group } from '../group.ts';
import { interleave, notDone, timeProgram } from '../measure.ts';
import { onTestFinished } from '../scope.ts';
import { usageOfTree } from '../stress/processes.ts';
import type { Row } from '../table.ts';
import { type Model, PLAIN_EXEC, serveModel } from '../turn.ts';

type Namespace = ReturnType<typeof clusterNamespace>;
type Project = ReturnType<typeof projectForTasks>;

const BATCH = 20;
/** Each pod holds 300 MB of Codex, so a hundred need a large disk. */
const HELD_TASKS = Number(process.env.BENCH_HELD_TASKS ?? BATCH);
const COMMAND_SECONDS = 20;
const WAIT = { limitMs: 900_000, everyMs: 5000 };
const RELAY = String.raw`use Socket; $SIG{CHLD} = "IGNORE";
socket(S, AF_INET, SOCK_STREAM, 0) && bind(S, pack_sockaddr_in(8080, INADDR_ANY)) && listen(S, 99) or die;
while (accept(C, S)) {
  next if fork;
  socket(M, AF_UNIX, SOCK_STREAM, 0) && connect(M, pack_sockaddr_un("/model")) or die;
  my ($from, $to) = fork ? (\*C, \*M) : (\*M, \*C);
  syswrite($to, $_) while sysread($from, $_, 65536);
  shutdown($to, 1);
  exit;
}`;

/**
 * Ours: `task new --each` and `task wait`, with no depot yet. Then the proportional memory and the CPU time of the
 * service and its children, while `BENCH_HELD_TASKS` tasks each run a command every 20 s. It needs `.ci/cluster`,
 * whose pods share the same two cores.
 * Baseline: twenty pods that each get Codex and the repository with `kubectl cp`.
 */
export const kubernetes: Group = {
  needsDocker: true,
  async measure(host) {
    if (!hasCluster) throw new Failure('unsupported', 'It needs a cluster.', { fix: 'Start one with .ci/cluster.' });
    const model = await serveModel(host);
    const namespace = clusterNamespace(host, { podSecurity: 'privileged' });
    const project = projectForTasks(host);
    writeFiles(project.folder, 1000);
    project.commit({ marker: '' });
    const address = await modelInCluster(host, namespace, model);
    const batch = Array.from({ length: BATCH }, (_, index) => `plain-${index}`);
    // The first task compresses Codex, which happens once for each version.
    await inSeconds(host, namespace, () => runBatch(host, namespace, project, 1));
    const figures = await interleave(
      {
        ours: () => inSeconds(host, namespace, () => runBatch(host, namespace, project, BATCH)),
        theirs: () =>
          inSeconds(host, namespace, () =>
            Promise.all(batch.map((pod) => plainTask(host, namespace, pod, project, { ...model, address }))),
          ),
      },
      { runs: 1, warmUps: 0 },
    );
    const baseline = `${BATCH} × (\`kubectl run\`, \`wait\`, \`cp\` twice, \`exec codex exec\`), all at once`;
    return [
      { path: `${BATCH} tasks on Kubernetes`, baseline, ...figures, unit: 's', target: { atMost: 0.5 } },
      ...(await costOfRunningTasks(host, namespace, project)),
    ];
  },
};

/** Every pod is deleted afterwards, the depot too, so each batch sends Codex and the repository. */
async function inSeconds(host: Host, { admin }: Namespace, work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  const seconds = (performance.now() - startedAt) / 1000;
  await host.cli(['down', '--all', '--yes']);
  admin('delete', 'pods', '--selector=run!=model', '--now');
  return seconds;
}

async function startTasks(
  host: Host,
  { place }: Namespace,
  { must }: Project,
  count: number,
  ...more: string[]
): Promise<string[]> {
  const list = host.write({ 'list.txt': Array.from({ length: count }, (_, index) => `part ${index}`).join('\n') });
  return (await must('new', '--on', place, '--each', list, ...more, 'Do {}')).stdout.trim().split('\n');
}

async function runBatch(host: Host, namespace: Namespace, project: Project, count: number): Promise<void> {
  const { stdout } = await project.must('wait', '--json', ...(await startTasks(host, namespace, project, count)));
  const answers = (JSON.parse(stdout) as { lastLine: string }[]).map(({ lastLine }) => lastLine);
  if (answers.filter((answer) => answer.includes('ran on codex-devpod-task-')).length !== count)
    throw notDone(`Not every task ran its command: ${answers.join(' ')}`);
}

async function plainTask(
  host: Host,
  { namespace }: Namespace,
  pod: string,
  { folder }: Project,
  model: Model,
): Promise<void> {
  const kubectl = (args: string[], expected = ''): Promise<number> =>
    timeProgram(host, ['kubectl', `--namespace=${namespace}`, ...args], expected);
  const lines = model.config.replace(/127\.0\.0\.1:\d+/, model.address).trim();
  const settings = lines.split('\n').flatMap((line) => ['-c', line]);
  const variables = Object.entries(model.env).map(([name, value]) => `${name}=${value}`);
  await kubectl(['run', pod, `--image=${IMAGES.debian}`, '--command', '--', 'sleep', '600']);
  await kubectl(['wait', '--for=condition=Ready', '--timeout=300s', `pod/${pod}`]);
  await kubectl(['cp', path.dirname(CODEX), `${pod}:/codex`]);
  await kubectl(['cp', folder, `${pod}:/project`]);
  const turn = ['env', ...variables, '/codex/codex', ...settings, ...PLAIN_EXEC, '--cd', '/project'];
  await kubectl(['exec', pod, '--', ...turn], `ran on ${pod}.`);
}

/** The baseline's Codex runs in pods, which reach the host's model through one pod that has a socket to it. */
async function modelInCluster(host: Host, { admin }: Namespace, { address }: Model): Promise<string> {
  const socket = `${host.root}/model.sock`;
  const port = Number(address.split(':')[1]);
  const relay = createServer((client) => pipeline(client, connect(port, '127.0.0.1'), client, () => undefined));
  onTestFinished(() => relay.close());
  await once(relay.listen(socket), 'listening');
  const spec = { volumes: [{ name: 'model', hostPath: { path: socket } }] };
  const container = { name: 'model', image: IMAGES.debian, command: ['perl', '-e', RELAY] };
  const containers = [{ ...container, volumeMounts: [{ name: 'model', mountPath: '/model' }] }];
  admin('run', 'model', `--image=${IMAGES.debian}`, `--overrides=${JSON.stringify({ spec: { ...spec, containers } })}`);
  admin('wait', '--for=condition=Ready', 'pod/model');
  return `${admin('get', 'pod', 'model', '--output=jsonpath={.status.podIP}')}:8080`;
}

/** The service and all that it has started, while each task runs one command after another. */
async function costOfRunningTasks(host: Host, namespace: Namespace, project: Project): Promise<Row[]> {
  const step = { run: `sleep ${COMMAND_SECONDS}`, arguments: { yield_time_ms: 30_000 } };
  const steps = [...Array.from({ length: 100 }, () => step), { say: 'Done' }];
  const fixture = host.write({ 'held.json': { version: 1, steps, repeat: true } });
  await startTasks(host, namespace, project, HELD_TASKS, '--fixture', fixture, '--parallel', String(HELD_TASKS));
  const areAllAtWork = async (): Promise<boolean> => {
    const { stdout } = await project.must('list');
    if (stdout.includes('\nFailed')) throw notDone(`A task has failed:\n${stdout}`);
    return stdout.split('$ sleep').length - 1 === HELD_TASKS;
  };
  if (!(await poll(areAllAtWork, WAIT))) throw notDone('Not all of the tasks have come to work.');

  const { pid } = host.services()[0] as { pid: number };
  const [before, seconds] = [usageOfTree(pid), 3 * COMMAND_SECONDS];
  await sleep(seconds * 1000);
  const { megabytes, cpuMs } = usageOfTree(pid);
  const each = `each of ${HELD_TASKS} running tasks`;
  return [
    {
      path: `The host's memory for ${each}`,
      ours: [megabytes / HELD_TASKS],
      baseline: 'A hundredth of 8 GB',
      theirs: [80],
      unit: 'MB',
      target: { atMost: 1 },
    },
    {
      path: `The host's CPU time in a minute, for ${each}`,
      ours: [(cpuMs - before.cpuMs) / HELD_TASKS],
      baseline: 'One core',
      theirs: [seconds * 1000],
      unit: 'ms',
    },
  ];
}
