import { existsSync, mkdirSync, readdirSync, utimesSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { startBridge } from '../support/protocol.ts';
import { PATIENCE } from '../support/terminal.ts';
import { containerWorkspace, fixture, FULL_ACCESS, turn } from '../support/turns.ts';

const LOCAL = ['--runtime', 'local', ...FULL_ACCESS];
const cacheOf = (host) => `${host.home}/.cache/codex-devpod`;

function makeFolder(folder, ageSeconds = 0) {
  mkdirSync(folder, { recursive: true });
  const time = Date.now() / 1000 - ageSeconds;
  utimesSync(folder, time, time);
}

it('removes downloads and leftovers, and nothing that is in use or remembered', async () => {
  const host = makeHost();
  const cache = cacheOf(host);
  const { id } = await turn(host, LOCAL, [{ say: 'ok' }]);
  const bridge = await startBridge(host, [...LOCAL, ...fixture(host, [{ run: 'echo alive' }])]);
  const threadId = await bridge.startThread();
  const leftovers = [
    host.write({ [`${cache}/bundles-v1/0.1.0-x/bundle`]: Buffer.alloc(3e6) }),
    host.write({ [`${cache}/drafts/99999999-a/part`]: 'x' }),
    host.write({ [`${cache}/local/sessions/dead/server`]: '99999999\n' }),
    host.write({ 'home/.local/state/codex-devpod/open-v1/a.json': { pid: 99999999, birth: 'once' } }),
  ];
  const underWay = host.write({ [`${cache}/drafts/${process.pid}-a/part`]: 'x' });

  expect((await host.cli(['clean', '--dry-run'])).stdout).toMatch(/3 MB {2}Codex packages[^]*Would free 3 MB\.\n$/);
  expect(leftovers.filter(existsSync)).toEqual(leftovers);
  makeFolder(`${cache}/locks/a.lock`, -600);
  expect((await host.cli(['clean'])).stdout).toContain('kept  Downloads: Codex is being fetched');
  expect(leftovers.filter(existsSync)).toEqual([leftovers[0]]);
  makeFolder(`${cache}/locks/a.lock`, 600);
  const { removed } = JSON.parse((await host.cli(['clean', '--json'])).stdout);
  expect(removed).toContainEqual({ what: 'Codex packages for workspaces', bytes: 3e6 });
  expect([...leftovers, underWay].filter(existsSync)).toEqual([underWay]);
  expect(readdirSync(`${cache}/locks`)).toEqual([]);
  expect((await host.cli(['clean'])).stdout).toBe('There is nothing to remove.\n');

  expect(await bridge.turn(threadId)).toBe('alive');
  await turn(host, [...FULL_ACCESS, '--session-id', id.slice(-8)], [{ say: 'ok' }]);
});

it('keeps our Codex on the host while it runs', async () => {
  const host = makeHost();
  const codex = host.write({ [`${cacheOf(host)}/host-codex/bin/codex`]: 'echo up; sleep 100 >&- 2>&-\n' });
  const { child, done, output } = host.startProgram('sh', [codex]);
  await expect.poll(() => output.stdout, PATIENCE).toBe('up\n');
  expect((await host.cli(['clean'])).stdout).toContain('kept  Our Codex on the host');
  process.kill(-child.pid);
  await done;
  await host.cli(['clean']);
  expect(existsSync(codex)).toBe(false);
});

describeWithDocker('clean with a workspace', () => {
  it('removes our Codex there once no session uses it, and none of the work', async () => {
    const host = makeHost();
    const { args, select, sh } = await containerWorkspace();
    sh('echo mine >work');
    const bridge = await startBridge(host, [...args, ...fixture(host, [{ run: 'cat work' }])]);
    expect((await host.cli([...select, 'clean'])).stdout).toMatch(/kept {2}Codex .*: a session uses it/);
    expect(await bridge.turn(await bridge.startThread())).toBe('mine');
    bridge.child.kill();
    await bridge.done;

    const ours = () => sh('find ~/.cache /var/tmp /tmp -maxdepth 1 -name "codex-devpod.*" 2>/dev/null; :');
    await expect.poll(() => sh(`ls ${ours()}/sessions`), PATIENCE).toBe('');
    await host.cli(['clean'], { env: { CODEX_DEVPOD_WORKSPACE: select[1], CODEX_DEVPOD_USER: 'dev' } });
    expect(ours()).not.toBe('');
    expect((await host.cli([...select, 'clean'])).stdout).toMatch(/\d{3} MB {2}Our Codex in /);
    expect(ours()).toBe('');
    expect(sh('cat work')).toBe('mine');
  });
});
