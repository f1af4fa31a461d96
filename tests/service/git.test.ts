import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { managedContainers } from '../support/managed.ts';
import { imageWithCodex } from '../support/provision.ts';
import { servicesOf } from '../support/service.ts';
import { PATIENCE } from '../support/terminal.ts';
import { fixture, FULL_ACCESS, turn } from '../support/turns.ts';
import { guardedRepository, nested } from '../workspace/planted/setup.ts';
import { trackContainers } from '../worktree/setup.ts';

const BASE = { image: IMAGES.debian, updateRemoteUserUID: false, userEnvProbe: 'none' };
const AS_EDITOR = `git() { command git -c safe.directory='*' -c user.name=E -c user.email=e@example.com "$@"; }`;
const SECRET = 'made-up-walrus';

function project(files = { '.devcontainer.json': BASE }) {
  const repository = guardedRepository(files);
  const { host, main, sh, state } = repository;
  const containers = files['.devcontainer.json'] ? trackContainers(host) : managedContainers(main);
  const edit = (script) =>
    docker('exec', '--workdir', '/workspaces/my shop', containers()[0], 'sh', '-ec', `${AS_EDITOR}\n${script}`);
  const expectUnused = () =>
    expect.poll(() => docker('inspect', '--format', '{{len .ExecIDs}}', containers()[0]), PATIENCE).toBe('0');
  return {
    ...repository,
    expectUnused,
    async expectCrossingBack(subject) {
      sh(main, `git commit -q --allow-empty -m ${subject}`);
      await expect.poll(() => edit('git log -1 --format=%s'), PATIENCE).toBe(subject);
      await expectUnused();
    },
    containers,
    edit,
    /** An editor commits in the container, and the host gets it. */
    async expectCrossing(subject) {
      edit(`git commit -q --allow-empty -m ${subject}`);
      await expect.poll(() => sh(main, 'git log -1 --format=%s'), PATIENCE).toBe(subject);
    },
    records: () =>
      readdirSync(`${state}/exchanged-v1`).map((name) => readFileSync(`${state}/exchanged-v1/${name}`, 'utf8')),
    expectExit: () => expect.poll(() => servicesOf(host.root), PATIENCE).toEqual([]),
  };
}

describeWithDocker('git with no session open', () => {
  it('crosses after `shell` and `rebuild`, is guarded, and ends with the container', async () => {
    const setting = project();
    const { host, main, sh, ok, edit, containers, state, payload, records } = setting;
    await ok(['shell', '--', 'true'], { env: { WALRUS: SECRET } });
    await setting.expectCrossing('by-editor');
    const environment = readFileSync(`/proc/${servicesOf(host.root)[0].pid}/environ`, 'utf8');
    expect(records().join() + environment).not.toContain(SECRET);

    // This refuses a container in which anything of ours runs.
    await ok(['rebuild', '--yes']);
    edit(`${nested('n')}; git -C n config core.fsmonitor ${payload}; chmod -R a+rwX n; git add n 2>/dev/null`);
    await expect.poll(() => existsSync(`${state}/notices-v1`), PATIENCE).toBe(true);
    expect([sh(main, 'git ls-files n'), setting.gitRunsPayload()]).toEqual(['n', false]);
    expect((await ok(['quarantine'])).stdout).toContain('core.fsmonitor');

    docker('kill', containers()[0]);
    await setting.expectExit();
    expect([docker('inspect', '--format', '{{.State.Running}}', containers()[0]), records()]).toEqual(['false', []]);
  });

  it("is taken up by the next service, on the container's own engine, and ends with the folder", async () => {
    const setting = project({});
    const { host, main, ok, sh } = setting;
    const image = await imageWithCodex(IMAGES.debian);
    await ok([
      '--yes',
      '--image',
      image,
      ...FULL_ACCESS,
      ...fixture(host, [{ say: 'hi' }], { repeat: true }),
      'exec',
      'go',
    ]);
    // A warm session does the exchange itself, and is guarded alike.
    setting.edit(`${nested('n')}; git -C n config core.pager cat; chmod -R a+rwX n; git add n 2>/dev/null`);
    await expect.poll(() => readFileSync(`${main}/n/.git/config`, 'utf8'), PATIENCE).not.toContain('pager');
    process.kill(servicesOf(host.root)[0].pid, 'SIGKILL');
    const env = { DOCKER_HOST: `unix://${host.root}/no-engine` };
    await turn(host, ['--runtime=local', ...FULL_ACCESS], [{ say: 'elsewhere' }], { env });
    await setting.expectCrossing('after-kill');

    // The guard leaves the user's own work alone. The first commit only waits for its look after the editor's.
    await setting.expectUnused();
    await setting.expectCrossingBack('first');
    sh(main, `${nested('mine')}; git -C mine config core.pager cat`);
    await setting.expectCrossingBack('second');
    expect(sh(main, 'git -C mine config core.pager')).toBe('cat');

    rmSync(main, { recursive: true });
    await setting.expectExit();
  });

  it('is not kept exchanged under CI or --no-service', async () => {
    const { ok, state } = project();
    await ok(['shell', '--', 'true'], { env: { CI: 'true' } });
    await ok(['--no-service', 'shell', '--', 'true']);
    expect(readdirSync(state).filter((name) => /^(service|exchanged)-/.test(name))).toEqual([]);
  });
});
