import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, it, onTestFinished, vi } from 'vitest';
import { freePort } from '../../lib/system/free-port.ts';
import { clusterNamespace, describeWithCluster, REGISTRY, restartApiServer } from '../support/cluster.ts';
import { IMAGES } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { taskProject } from '../support/tasks.ts';
import { openTerminal, PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS } from '../support/turns.ts';

const WAITS = { yield_time_ms: 30_000 };
const SLOW = { timeout: 90_000, interval: 1000 };
const fetchIn = (host: string, port: number | string, seconds: number) =>
  `timeout ${seconds} bash -c 'exec 3<>/dev/tcp/${host}/${port}; printf "GET / HTTP/1.0\\r\\n\\r\\n" >&3; tail -n 1 <&3'`;
const ofTasks = (pods) =>
  pods.filter(({ metadata }) => metadata.labels['codex-devpod/task'] && !metadata.deletionTimestamp);

// One of these restarts the API server, so they are in one file and run in turn.
describeWithCluster('Kubernetes', () => {
  it('gives the TUI, a shell and a port in a running pod, and a command survives a cut kubectl exec', async () => {
    const host = makeHost({ MADE_UP_SECRET: 'walrus-41' });
    const { place, admin, namespace } = clusterNamespace(host, { podSecurity: 'baseline' });
    admin('run', 'web', `--image=${IMAGES.debian}`, '--command', '--', 'sleep', '600');
    admin('wait', '--for=condition=Ready', 'pod/web');
    const pod = ['-w', `${place}/web`, '--workdir', 'tmp'];
    const terminal = openTerminal(host);
    const hold = {
      run: 'touch began; until [ -e go ]; do sleep 0.1; done; env; echo "$(uname -n) went on"',
      reject: 'walrus',
      arguments: WAITS,
    };
    const port = await freePort();
    terminal.start(
      ...pod,
      ...FULL_ACCESS,
      '-p',
      `${port}:8080`,
      ...fixture(host, [{ ...hold, expect: 'web went on' }, { say: 'All done' }]),
    );
    await vi.waitFor(() => terminal.ready('/tmp'), SLOW);
    await terminal.say('go');
    await vi.waitFor(() => admin('exec', 'web', '--', 'test', '-e', '/tmp/began'), PATIENCE);
    const [service] = await host.services();
    const cut = spawnSync('pgrep', ['-P', String(service.pid), '-f', `${namespace} exec`], {
      encoding: 'utf8',
    }).stdout.match(/\d+/g);
    for (const pid of cut) process.kill(Number(pid), 'SIGKILL');

    const serve = `perl -MSocket -e 'socket(S,2,1,0); bind(S,pack_sockaddr_in(8080,INADDR_ANY)); listen(S,1); fork and exit; accept(C,S); sysread(C,$_,999); print C "HTTP/1.0 200 OK\\r\\n\\r\\nhello"' >/dev/null 2>&1`;
    const shell = await host.cli([...pod, 'shell', '--', 'sh', '-c', `${serve}; touch go; pwd; exit 7`]);
    expect(shell).toMatchObject({ status: 7, stdout: '/tmp\n' });
    expect(shell.stderr).toMatch(/holds a service-account token[^\n]*\n$/);
    await terminal.waitFor('All done');
    expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe('hello');

    const refusal = async (address: string) => (await host.cli(['-w', address, 'shell', '--', 'true'])).stderr;
    expect(await refusal(`${place}/gone`)).toContain('has no pod gone');
    expect(await refusal(`${place}/web/other`)).toContain('Name one of web');
    expect(await refusal('k8s:///default/web')).toMatch(/forbidden[^]*kubernetes-role\.yaml/);
  });

  it('runs twenty tasks behind the gate, from one upload, and they are merged on the host', async () => {
    const host = makeHost({ MADE_UP_SECRET: 'walrus-41' });
    const { place, pods } = clusterNamespace(host);
    const { must, git } = taskProject(host);
    const server = createServer((_, response) => response.end('from the host')).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const { port } = server.address();
    const steps = [
      {
        run: 'env; ls /run/secrets; ls /opt/codex-devpod/own; id -un',
        status: 'any',
        expect: ['codex-devpod.1000', 'dev\n'],
        reject: ['walrus', 'kubernetes.io'],
      },
      { run: fetchIn('host.docker.internal', port, 30), expect: 'from the host', arguments: WAITS },
      { run: 'name=$(git branch --show-current); echo "$name" >"${name#*/}"' },
      { say: 'Done with {{prompt}}' },
    ];
    const lines = Array.from({ length: 20 }, (_, index) => `part ${index}`);
    const list = host.write({ 'parts.txt': `\ufeff# The parts\r\n${lines.join('\r\n\r\n')}` });
    const options = [
      '--on',
      place,
      '--allow-host',
      `host.docker.internal:${port}`,
      ...fixture(host, steps, { repeat: true }),
    ];
    const names = (await must('new', ...options, '--each', list, 'Write {} down')).stdout.trim().split('\n');
    expect(names).toEqual(lines.map((line) => line.replace(' ', '-')));

    await expect.poll(() => ofTasks(pods()).length, SLOW).toBeGreaterThan(0);
    expect(ofTasks(pods())[0].spec).toMatchObject({
      automountServiceAccountToken: false,
      activeDeadlineSeconds: 86_400,
    });
    await must('wait');
    expect((await must('log', 'part-19')).stdout).toContain('Done with Write part 19 down');
    expect((await must('log', 'part-19')).stdout).not.toContain('sent from this machine');
    for (const name of names) await must('merge', name);
    expect(git('ls-files', 'part-*').split('\n').sort()).toEqual(names.toSorted());
    await expect.poll(() => ofTasks(pods()), PATIENCE).toEqual([]);

    expect((await host.cli(['ps'])).stdout).toMatch(new RegExp(`codex-devpod-depot-\\w+ +running`));
    expect(await host.cli(['down', '--all', '--yes'])).toMatchObject({ status: 0 });
    await expect.poll(pods, PATIENCE).toEqual([]);
  });

  it("builds and pushes once, applies the devcontainer, and goes on after an eviction and the API server's restart", async () => {
    const host = makeHost();
    const { place, pods, admin, evict } = clusterNamespace(host);
    const config = {
      image: undefined,
      build: { dockerfile: 'Dockerfile' },
      workspaceFolder: '/srv/shop',
      workspaceMount: 'type=bind,source=${localWorkspaceFolder},target=/srv/shop',
      containerEnv: { COLOUR: 'green' },
      remoteEnv: { PATH: '/own:${containerEnv:PATH}' },
      postCreateCommand: 'echo "set up as $(id -un) in $COLOUR" >/tmp/set-up',
      hostRequirements: { memory: '64mb' },
      appPort: 3000,
    };
    const files = { '.devcontainer/Dockerfile': `FROM ${IMAGES.debian}\nRUN echo built >/built\n` };
    const { task, must, until, folder } = taskProject(host, { config, files });
    const template = host.write({
      'pod.yaml': 'metadata: {labels: {team: shop}}\nspec:\n  containers:\n    - resources: {limits: {memory: 1Gi}}\n',
    });
    const steps = [
      { run: 'cat /built /tmp/set-up; pwd', expect: 'built\nset up as dev in green\n/srv/shop' },
      { run: `${fetchIn('$KUBERNETES_SERVICE_HOST', 443, 3)} 2>&1; echo "status $?"`, expect: 'status 124' },
      {
        run: 'echo turn >>turns; touch /tmp/began; [ ! -e hold ] || until [ -e /tmp/go ]; do sleep 0.1; done; touch hold',
        arguments: WAITS,
      },
      { say: 'Done' },
    ];
    const start = [
      'new',
      '--yes',
      '--on',
      place,
      '--pod-template',
      template,
      ...fixture(host, steps, { repeat: true }),
    ];
    expect((await task([...start, 'Go'])).stderr).toContain('--pod-registry');
    start.push('--pod-registry', `${REGISTRY}/${place.split('/').at(-1)}`);
    expect((await must(...start, '--name', 'tough', 'Go')).stderr).toMatch(/Pushing[^]*goes without appPort/);
    await must('wait', 'tough');
    await expect.poll(() => ofTasks(pods()), PATIENCE).toEqual([]);

    const turnBegins = (other?: string) =>
      vi.waitFor(() => {
        const [pod] = ofTasks(pods()).filter(({ metadata }) => metadata.uid !== other);
        admin('exec', pod.metadata.name, '--', 'test', '-e', '/tmp/began');
        return pod;
      }, SLOW);
    await must('reply', 'tough', 'Again');
    const first = await turnBegins();
    expect(first.metadata.labels.team).toBe('shop');
    expect(first.spec.containers[0].resources).toEqual({ requests: { memory: '64Mi' }, limits: { memory: '1Gi' } });
    expect(JSON.stringify(first.spec)).not.toContain('green');
    evict(first);
    const second = await turnBegins(first.metadata.uid);
    await restartApiServer();
    await vi.waitFor(() => admin('exec', second.metadata.name, '--', 'touch', '/tmp/go'), PATIENCE);
    await must('wait', 'tough');
    expect((await must('log', 'tough')).stdout).not.toContain('Pushing');
    await until('tough', { state: 'ready' });
    await must('merge', 'tough');
    expect(readFileSync(`${folder}/turns`, 'utf8')).toBe('turn\nturn\n');
  });

  it("gives the cluster's reason and the next step for what keeps a task from starting", async () => {
    const host = makeHost();
    const { place, admin, expireLogin, renewLogin } = clusterNamespace(host, { enforcesPolicies: false });
    const { task, must, commit, until } = taskProject(host);
    const start = ['new', '--on', place, ...fixture(host, [{ say: 'Done' }], { repeat: true })];
    const refusal = async (...more: string[]) => {
      const { status, stderr } = await task([...start, ...more, 'Go']);
      expect(status, stderr).not.toBe(0);
      return stderr;
    };
    const configure = (config: object) =>
      commit({ '.devcontainer/devcontainer.json': { image: IMAGES.debian, remoteUser: 'dev', ...config } });
    expect(await refusal()).toMatch(/does not enforce its NetworkPolicy[^]*--network default/);
    const lets = { podSelector: {}, egress: [{}] };
    admin('create', '-f', '-', {
      input: { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'all' }, spec: lets },
    });
    expect(await refusal()).toContain('the NetworkPolicy all lets it out');
    start.push('--network', 'default');

    expect(await refusal('--pod-template', host.write({ 'typo.yaml': 'spec: {nodeSelecter: {}}' }))).toContain(
      'nodeSelecter',
    );
    configure({ remoteUser: 'root' });
    expect(await refusal()).toMatch(/violates PodSecurity[^]*"remoteUser"/);
    configure({ image: `${REGISTRY}/no-such-image` });
    expect(await refusal()).toMatch(/ErrImagePull.*not found[^]*imagePullSecrets/);

    configure({ hostRequirements: { gpu: true } });
    await must(...start, '--name', 'greedy', 'Go');
    await until('greedy', { lastLine: expect.stringContaining('Insufficient nvidia.com/gpu') });
    await must('discard', 'greedy');

    configure({});
    admin('create', 'quota', 'few', '--hard=pods=1');
    admin('wait', '--for=jsonpath={.status.hard.pods}=1', 'quota/few');
    await must(...start, '--name', 'late', 'Go');
    await until('late', { state: 'waiting', lastLine: expect.stringMatching(/exceeded quota[^]*--parallel/) });

    expireLogin();
    expect(await refusal()).toMatch(/must be logged in[^]*Sign in to the cluster again/);
    expect((await host.cli(['doctor', '--fixture', start[4]])).stdout).toMatch(/Kubernetes.*must be logged in/);
    renewLogin();
  });
});
