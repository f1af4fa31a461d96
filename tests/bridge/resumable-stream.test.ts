import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { runRemote } from '../../lib/bridge/remote/command.ts';
import { RelayFilter } from '../../lib/bridge/remote/relay-filter.ts';
import { serveRelay } from '../../lib/bridge/remote/relay.ts';
import { Remote } from '../../lib/bridge/remote/remote.ts';
import { connectWebSocket } from '../../lib/http/web-sockets.ts';
import { findHostCodex } from '../../lib/provision/host-codex.ts';
import { DEFAULT_POLICY } from '../../lib/provision/policy.ts';
import { selectWorkspace } from '../../lib/runtimes/select.ts';
import { workspaceOnBadLink } from '../support/bad-link.ts';
import { describeWithDocker, IMAGES } from '../support/docker.ts';
import { CODEX } from '../support/host.ts';

async function openRemote(base) {
  const setting = await workspaceOnBadLink('docker', base);
  setting.host.enter();
  const remote = await Remote.open({
    target: await selectWorkspace({
      workspace: `docker:${setting.container}`,
      runtime: 'auto',
      user: 'dev',
      workdir: '/home/dev',
    }),
    guard: { afterCommand: () => undefined },
    hostCodex: await findHostCodex(CODEX),
    codexPolicy: DEFAULT_POLICY,
    environment: async () => ({}),
    patienceMs: Infinity,
  });
  onTestFinished(() => remote.close());
  return { ...setting, remote };
}

async function output(remote, script) {
  let text = '';
  await runRemote(remote.server, { argv: ['sh', '-c', script], onOutput: (chunk) => (text += chunk) });
  return text.trim();
}

describeWithDocker("an exec-server's stream", () => {
  it.each(['debian', 'busybox'])('is exact in both directions through cuts at any moment, in %s', async (image) => {
    const { remote, link } = await openRemote(IMAGES[image]);
    const { server } = remote;
    let reconnections = 0;
    remote.onReconnect(() => reconnections++);
    let isCutting = true;
    const cutting = (async () => {
      for (const pauseMs of fc.sample(fc.integer({ min: 20, max: 900 }), { seed: 7, numRuns: 10 })) {
        await sleep(pauseMs);
        // Every other cut waits for a working link; the rest may fall into a reconnection.
        if (pauseMs % 2 === 0) await expect.poll(() => server.isReachable, { timeout: 60_000 }).toBe(true);
        link.cut();
        link.restore();
      }
      isCutting = false;
    })();

    const download = async () => {
      const hash = createHash('md5');
      await runRemote(server, {
        argv: ['sh', '-c', 'seq 6000000 | tee sent'],
        onOutput: (chunk) => hash.update(chunk),
      });
      expect(await output(remote, 'md5sum <sent')).toBe(`${hash.digest('hex')}  -`);
    };
    let uploads = 0;
    const upload = async () => {
      const bytes = Buffer.alloc(3_000_000, String(++uploads));
      await server.call('fs/writeFile', { path: 'file:///home/dev/received', dataBase64: bytes.toString('base64') });
      const digest = createHash('md5').update(bytes).digest('hex');
      expect(await output(remote, 'echo >>count; md5sum <received; wc -l <count')).toBe(`${digest}  -\n${uploads}`);
    };
    const repeat = async (work) => {
      while (isCutting) await work();
    };
    await Promise.all([cutting, repeat(download), repeat(upload)]);

    expect(remote.server).toBe(server);
    expect(reconnections).toBeGreaterThan(1);
    await download();
    expect(Number(await output(remote, `cat ${server.folder}/log.* 2>/dev/null | wc -c`))).toBeLessThan(45_000_000);
  });

  it("gives commands a SIGINT that works, and no way into the session's pipes by name", async () => {
    const { remote } = await openRemote(IMAGES.debian);
    expect(
      await output(
        remote,
        `sh -c 'kill -INT $$; echo ignored'; find ${remote.server.folder} -type p; ls /proc/self/fd | xargs`,
      ),
    ).toBe('0 1 2 3');
  });

  it('drops what Codex asked for during an outage, once Codex has hung up', async () => {
    const { remote, link } = await openRemote(IMAGES.debian);
    const relay = await serveRelay(Promise.resolve(remote), new RelayFilter([]));
    onTestFinished(() => relay.close());
    const codex = await connectWebSocket(relay);
    codex.send(JSON.stringify({ id: 1, method: 'initialize', params: {} }));
    await once(codex, 'message');
    const { server } = remote;
    link.cut();
    codex.send(
      JSON.stringify({ id: 2, method: 'fs/writeFile', params: { path: 'file:///home/dev/late', dataBase64: '' } }),
    );
    codex.close();
    await server.ended;
    link.restore();
    await expect.poll(() => remote.server.isReachable, { timeout: 60_000 }).toBe(true);
    expect(await output(remote, 'ls')).toBe('my project');
  });

  it('is replaced when exec-server dies', async () => {
    const { remote } = await openRemote(IMAGES.debian);
    await expect(output(remote, 'kill -9 $PPID; sleep 9')).rejects.toThrow('was lost');
    await remote.liveServer();
    expect(await output(remote, 'echo again')).toBe('again');
  });
});
