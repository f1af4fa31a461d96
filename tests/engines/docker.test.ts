import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startScript } from '../../lib/link/link.ts';
import { enterHost, openWorkspace, YES } from '../support/devcontainer.ts';
import { describeWithDocker, docker, IMAGES, startContainer } from '../support/docker.ts';
import { expectWorkingLink } from '../support/engine-checks.ts';

const engineAddress = () => docker('context', 'inspect', '--format', '{{.Endpoints.docker.Host}}');

describeWithDocker('docker:CONTAINER', () => {
  test("uses the container's user and folder unless told otherwise", async () => {
    enterHost();
    const workspace = `docker:${startContainer(IMAGES.busybox, '--user=dev', '--workdir=/home')}`;
    const plain = await openWorkspace({ workspace });
    expect(plain).toMatchObject({
      target: { request: { runtime: 'docker' } },
      directory: '/home',
      environmentProbe: 'loginInteractiveShell',
    });
    expect(await plain.sh('id -un')).toBe('dev');
    await expectWorkingLink(plain.link);

    const told = await openWorkspace({ ...plain.target.request, user: 'root', workdir: 'dev' });
    expect([told.target.key, told.directory, await told.sh('id -un')]).toEqual([plain.target.key, '/home/dev', 'root']);
    const unknown = await openWorkspace({ workspace, user: 'nobody-here' });
    await expect(unknown.sh('true')).rejects.toThrow('nobody-here');
  });

  test('a reader that pauses holds the command back, and closing the link ends what reads its input', async () => {
    enterHost();
    const id = startContainer(IMAGES.busybox);
    const { link, sh } = await openWorkspace({ workspace: `docker:${id}` });
    const flood = await startScript(link, { text: 'head -c 64000000 /dev/zero; touch /tmp/done' });
    await once(flood.stdout, 'readable');
    await sleep(500);
    expect([await sh('ls /tmp'), flood.stdout.readableLength < 2 ** 20]).toEqual(['', true]);
    let size = 0;
    for await (const chunk of flood.stdout) size += chunk.length;
    expect([size, await flood.exited]).toEqual([64_000_000, 0]);

    const reader = await startScript(link, { text: 'echo ready; cat; touch /tmp/ended' });
    await once(reader.stdout, 'data');
    await link.close();
    expect(await reader.exited).toBe(255);
    await vi.waitUntil(() => docker('exec', id, 'ls', '/tmp').includes('ended'), 30_000);
  });

  test("a variable that the container's label reads needs approval", async () => {
    enterHost({ TOKEN: 'made-up-token' });
    const metadata = JSON.stringify([{ remoteUser: 'dev', remoteEnv: { T: '${localEnv:TOKEN}' } }]);
    const workspace = `docker:${startContainer(IMAGES.busybox, `--label=devcontainer.metadata=${metadata}`)}`;
    expect((await openWorkspace({ workspace })).environment).toEqual({ T: '' });
    const allowed = await openWorkspace({ workspace }, YES);
    expect([allowed.environment, await allowed.sh('id -un')]).toEqual([{ T: 'made-up-token' }, 'dev']);
  });

  test('names a container that is missing or stopped', async () => {
    enterHost();
    await expect(openWorkspace({ workspace: 'docker:no-such' })).rejects.toThrow('There is no container no-such.');
    const id = startContainer(IMAGES.busybox);
    docker('kill', id);
    await expect(openWorkspace({ workspace: `docker:${id}` })).rejects.toMatchObject({
      fix: expect.stringContaining('docker start'),
    });
  });

  test('follows the current Docker context, here to an engine over TCP', async () => {
    const socket = engineAddress().replace('unix://', '');
    const host = enterHost();
    const id = startContainer(IMAGES.busybox);
    const relay = createServer({ allowHalfOpen: true }, (client) => {
      const engine = connect({ path: socket, allowHalfOpen: true });
      for (const end of [client, engine]) end.on('error', () => [client, engine].map((side) => side.destroy()));
      client.pipe(engine).pipe(client);
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void relay.close());
    docker('context', 'create', 'far', '--docker', `host=tcp://127.0.0.1:${relay.address().port}`);
    docker('context', 'use', 'far');
    vi.stubEnv('DOCKER_HOST', undefined);
    onTestFinished(() => void vi.stubEnv('DOCKER_HOST', host.env.DOCKER_HOST));
    const { link, target } = await openWorkspace({ workspace: `docker:${id}` });
    expect(target.key).toContain('tcp://127.0.0.1');
    await expectWorkingLink(link);
  });

  test('reaches an engine over SSH, and passes on why it could not', async () => {
    const address = engineAddress();
    const host = enterHost();
    const workspace = `docker:${startContainer(IMAGES.busybox)}`;
    // Docker runs `ssh … HOST docker system dial-stdio`; this one stays on the machine.
    // It fails only after reading: Docker loses the complaint of one that has gone before it could write.
    const ssh = `case $* in *far.invalid*) exec docker -H ${address} system dial-stdio;; esac; read -r _; echo no route >&2; exit 255`;
    host.write({ 'bin/ssh': `#!/bin/sh\n${ssh}\n` }, 0o755);
    onTestFinished(() => void vi.stubEnv('DOCKER_HOST', address));
    vi.stubEnv('DOCKER_HOST', 'ssh://far.invalid');
    await expectWorkingLink((await openWorkspace({ workspace })).link);
    vi.stubEnv('DOCKER_HOST', 'ssh://other.invalid');
    await expect(openWorkspace({ workspace })).rejects.toThrow(/Cannot reach Docker at ssh:[^]*no route/);
  });
});
