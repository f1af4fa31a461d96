import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { docker, hasImages, removeContainersOf, startContainer } from '../../tests/support/docker.ts';
import type { Host } from '../../tests/support/host.ts';
import { CLIENTS_IMAGE, enterInternet, PUBLIC_ADDRESS } from '../../tests/support/internet.ts';
import type { Group } from '../group.ts';
import { type Contender, interleave, inTime, notDone, timeProgram } from '../measure.ts';
import type { Row } from '../table.ts';
import { residentMegabytes } from './memory.ts';

const PACKAGES = 300;
const MEGABYTES = 1024;
const BATCH_CONNECTIONS = 1000;
/** The heap finds its size within about 20,000 connections. */
const BATCHES = 40;
const CONNECT = `
import socket
for _ in range(${BATCH_CONNECTIONS}):
    with socket.create_connection(("site.test", 7000)) as one: assert one.recv(8)
print("done")`;

/**
 * Ours: `npm ci` with an empty cache, `curl`, and 40,000 short connections, in a container behind the gate. The
 * servers are on the same machine. It needs root and `.ci/images --clients`.
 * Baseline: the same in a container that is wired straight to the servers.
 */
export const gate: Group = {
  needsDocker: true,
  async measure(host) {
    if (process.getuid?.() !== 0 || !hasImages(CLIENTS_IMAGE))
      throw notDone('It needs root, and `.ci/images --clients`.');
    const internet = await enterInternet(host);
    const folder = publishProject(host, internet.authority);
    removeContainersOf(folder);
    const rules = ['--allow-host', 'site.test:*', '--credential', 'MADE_UP@private.test'];
    const holding = ['shell', '--runtime', 'docker', '--yes', ...rules, '--', 'sh', '-c', 'echo ready; sleep 3600'];
    const { child } = host.startCli(holding, { cwd: folder, env: { MADE_UP: 'made-up-token' } });
    await inTime(once(child.stdout, 'data'), 'shell');
    const gated = docker('ps', '--quiet', '--filter', `label=devcontainer.local_folder=${folder}`);
    const open = containerWithNetwork(folder, internet.pid);

    const bundle = 'cat root.pem /etc/ssl/certs/ca-certificates.crt >/tmp/all.pem';
    for (const container of [gated, open])
      docker('exec', '--workdir', '/workspaces/shop', container, 'sh', '-c', bundle);
    const run = (container: string, script: string, expected: string): Contender => {
      const variables = ['NODE_EXTRA_CA_CERTS', 'CURL_CA_BUNDLE'].flatMap((name) => ['--env', `${name}=/tmp/all.pem`]);
      return () => timeProgram(host, ['docker', 'exec', ...variables, container, 'sh', '-c', script], expected);
    };
    const compare = (script: string, expected: string, runs: number): Promise<Record<'ours' | 'theirs', number[]>> =>
      interleave({ ours: run(gated, script, expected), theirs: run(open, script, expected) }, { runs, warmUps: 1 });
    const baseline = 'The same with a network';
    const download = async (path: string, name: string): Promise<Row> => {
      const script = `curl -so /dev/null -w '%{size_download}' https://${name}/megabytes?${MEGABYTES}`;
      const { ours, theirs } = await compare(script, String(MEGABYTES * 2 ** 20), 3);
      const rate = (ms: number): number => (MEGABYTES * 1000) / ms;
      return { path, baseline, unit: 'MB/s', ours: ours.map(rate), theirs: theirs.map(rate) };
    };
    const install =
      'cd $(mktemp -d) && cp /workspaces/shop/package*.json . && npm ci --cache cache --no-audit --no-update-notifier';
    const installing = await compare(install, `added ${PACKAGES} packages`, 5);
    const downloads = [
      await download('1 GB through the gate', 'site.test'),
      await download('1 GB, TLS opened for a credential', 'private.test'),
    ];
    const memory = [];
    for (let batch = 0; batch < BATCHES; batch++) {
      await run(gated, `python3 -c '${CONNECT}'`, 'done')();
      memory.push(residentMegabytes(child.pid as number));
    }
    return [
      {
        path: `\`npm ci\` of ${PACKAGES} packages through the gate`,
        baseline,
        unit: 'ms',
        ...installing,
        target: { atMost: 1.15 },
      },
      ...downloads,
      { ...(downloads[0] as Row), baseline: 'The least', theirs: [150], target: { atLeast: 1 } },
      {
        ...{ path: "The gate's memory, connections 35,000 to 40,000", ours: memory.slice(-5), unit: 'MB' },
        ...{ baseline: 'The same, 20,000 to 25,000', theirs: memory.slice(20, 25), target: { atMost: 1.1 } },
      },
    ];
  },
};

/** Each package has twenty files of 5 kB. Gives the folder of a project that needs them all. */
function publishProject(host: Host, authority: string): string {
  const registry = docker('run', '--rm', '--network=none', CLIENTS_IMAGE, 'npm', 'config', 'get', 'registry');
  const names = Array.from({ length: PACKAGES }, (_, index) => `part-${index}`);
  const dependencies = Object.fromEntries(names.map((name) => [name, '1.0.0']));
  for (const name of names) {
    const code = (): string =>
      Array.from({ length: 200 }, () => `exports.a = ${Math.random()};`)
        .join('\n')
        .slice(0, 5000);
    const files = Array.from({ length: 20 }, (_, index): [string, string] => [`package/${index}.js`, code()]);
    host.write({
      ...Object.fromEntries(files),
      'package/package.json': { name, version: '1.0.0' },
      'internet/www/.keep': '',
    });
    execFileSync('tar', ['-czf', `internet/www/${name}.tgz`, 'package'], { cwd: host.root });
  }
  const locked = names.map((name): [string, object] => [
    `node_modules/${name}`,
    { version: '1.0.0', resolved: `${registry}${name}.tgz` },
  ]);
  host.write({
    'shop/.devcontainer.json': { image: CLIENTS_IMAGE },
    'shop/root.pem': authority,
    'shop/package.json': { dependencies },
    'shop/package-lock.json': { lockfileVersion: 3, packages: { '': { dependencies }, ...Object.fromEntries(locked) } },
    'shop/hosts': `${PUBLIC_ADDRESS} site.test private.test ${new URL(registry).hostname}\n`,
  });
  chmodSync(`${host.root}/shop`, 0o777);
  return `${host.root}/shop`;
}

/** The baseline is wired straight to the servers, which is a little quicker than an engine's bridge. */
function containerWithNetwork(folder: string, serversPid: number): string {
  const mounts = ['--volume', `${folder}:/workspaces/shop`, '--volume', `${folder}/hosts:/etc/hosts`];
  const container = startContainer(CLIENTS_IMAGE, '--network=none', ...mounts);
  const pid = docker('inspect', '--format', '{{.State.Pid}}', container);
  const configure = (target: number | string, ...lines: string[]): unknown =>
    execFileSync('nsenter', [`--target=${target}`, '--net', 'ip', '-batch', '-'], { input: `${lines.join('\n')}\n` });
  configure(
    serversPid,
    `link add near type veth peer name far netns ${pid}`,
    'address add 10.9.0.1/30 dev near',
    'link set near up',
  );
  configure(pid, 'address add 10.9.0.2/30 dev far', 'link set far up', 'route add default via 10.9.0.1');
  return container;
}
