import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findOnPath } from '../../lib/system/processes.ts';
import { describeUnlessMissing, docker, hasImages } from '../support/docker.ts';
import { makeHost, ROOT } from '../support/host.ts';
import { managedContainers } from '../support/managed.ts';
import { missingForRootlessPodman, startRootlessPodman } from '../support/podman.ts';
import { makeUnprivilegedUser } from '../support/unprivileged.ts';
import { trackContainers } from '../worktree/setup.ts';

const BASE = 'codex-devpod-test:hooks';
const IMAGE = 'codex-devpod-test:hooks-and-npm';

/** Each tool runs this script with its name. It refuses a staged line that forbids that tool. */
const CHECK = `echo "$1 has checked" >&2
if git diff --cached | grep -qx "+forbidden by $1"; then echo "$1 refuses" >&2; exit 1; fi
`;

const PROJECT = {
  'check.sh': CHECK,
  '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n',
  '.husky/pre-commit': 'sh check.sh husky\n',
  'lefthook.yml': 'commit-msg:\n  commands:\n    check:\n      run: sh check.sh lefthook\n',
  '.pre-commit-config.yaml': `repos:
  - repo: local
    hooks:
      - { id: check, name: check, entry: sh check.sh pre-commit, language: system, verbose: true }
`,
};

const INSTALL = { husky: 'husky', 'pre-commit': 'pre-commit install', lefthook: 'lefthook install' };

/** Husky takes over the folder of hooks. The other two can share a container, each with a hook of its own. */
const CASES = [
  { runtime: 'podman', remoteUser: 'dev', tools: ['husky'], worktree: '' },
  { runtime: 'docker', remoteUser: 'root', tools: ['husky'], worktree: 'task' },
  { runtime: 'docker', remoteUser: 'dev', tools: ['pre-commit', 'lefthook'], worktree: '' },
];

function missing() {
  if (process.platform !== 'linux') return 'Linux';
  if (!findOnPath('git-lfs')) return 'git-lfs';
  return hasImages(BASE) ? undefined : 'Docker and the image that `.ci/images --hooks` makes';
}

let user;

describeUnlessMissing(missing(), 'with a host user who is not root', () => {
  beforeAll(() => {
    addNpmTools();
    user = makeUnprivilegedUser();
  });
  afterAll(() => user?.remove());

  describe('on Docker', () =>
    checkEngine({
      runtime: 'docker',
      install(host) {
        // Root in a container leaves files that an ordinary user cannot delete.
        const reclaim = ['chown', '-hR', `${user.uid}`, '/host'];
        if (process.getuid() !== 0)
          onTestFinished(() => void docker('run', '--rm', '--volume', `${host.root}:/host`, IMAGE, ...reclaim));
        return IMAGE;
      },
    }));

  describeUnlessMissing(missingForRootlessPodman(), 'on rootless Podman', () => {
    let rootless, image;
    beforeAll(() => {
      rootless = startRootlessPodman(user, IMAGE);
      image = rootless.load();
      expect(rootless.podman('info', '--format', '{{.Host.Security.Rootless}}')).toBe('true\n');
    });
    afterAll(() => rootless?.stop());
    checkEngine({
      runtime: 'podman',
      install(host) {
        rootless.install(host);
        return image;
      },
    });
  });
});

function checkEngine(engine) {
  for (const { tools, remoteUser, worktree } of CASES.filter(({ runtime }) => runtime === engine.runtime))
    test(`${tools.join(', ')} and Git LFS work for ${remoteUser} in ${worktree ? 'a worktree' : 'the checkout'}`, async () => {
      const postCreateCommand = ['git lfs install --local', ...tools.map((tool) => INSTALL[tool])].join(' && ');
      const project = await makeProject(engine, { remoteUser, postCreateCommand });
      const inside = project.inside(worktree ? ['--worktree', worktree] : []);
      const outside = project.outside(worktree ? `${project.main}-worktrees/${worktree}` : project.main);

      for (const tool of tools) {
        const refused = await inside(
          `id -un; echo forbidden by ${tool} >notes.txt; git add notes.txt; git commit -m No`,
        );
        expect(refused.stderr).toContain(`${tool} refuses`);
        expect(refused).toMatchObject({ status: 1, stdout: `${remoteUser}\n` });
      }
      expect(await ok(outside('git log --format=%s'))).toBe('First');

      await ok(outside('echo after >after.bin; git add after.bin; git commit -qm After after.bin'));
      const passed = await inside(CHECK_OUT_AND_COMMIT);
      for (const tool of tools) expect(passed.stderr).toContain(`${tool} has checked`);
      await expectExchanged(passed, outside);
      await project.expectUntouched();
    });

  test('a managed container can commit, with Git LFS too', async () => {
    const project = await makeProject(engine);
    const inside = project.inside(['--yes', '--image', project.image]);
    const outside = project.outside(project.main);
    expect(await ok(inside('id -u'))).toBe(`${user.uid}`);
    await ok(outside('echo after >after.bin; git add after.bin; git commit -qm After'));
    await expectExchanged(await inside(CHECK_OUT_AND_COMMIT), outside);
    await project.expectUntouched();
  });
}

/** The files are deleted first, so their contents can only come from the objects of Git LFS. */
const CHECK_OUT_AND_COMMIT = `rm before.bin after.bin; git checkout -q -- before.bin after.bin; cat before.bin after.bin
echo allowed >notes.txt; echo inside >inside.bin; git add notes.txt inside.bin; git commit -qm Inside`;

async function expectExchanged(result, outside) {
  expect(result, result.stderr).toMatchObject({ status: 0, stdout: 'before\nafter\n' });
  expect(await ok(outside('git log --format=%s; git status --porcelain'))).toBe('Inside\nAfter\nFirst');
  expect(await ok(outside('git lfs ls-files --name-only'))).toBe('after.bin\nbefore.bin\ninside.bin');
  expect(await ok(outside('git fsck --no-dangling; git lfs fsck'))).toBe('Git LFS fsck OK');
  expect(await ok(outside('rm -f inside.bin; git checkout -q -- inside.bin; cat inside.bin'))).toBe('inside');
}

async function ok(running) {
  const { status, stdout, stderr } = await running;
  expect(status, stdout + stderr).toBe(0);
  return stdout.trim();
}

/** The user's repository, with one file in Git LFS. Without `config` it has no devcontainer. */
async function makeProject(engine, config?) {
  const host = makeHost();
  const main = path.join(host.root, 'my shop');
  const image = engine.install(host);
  const files = { ...PROJECT, 'notes.txt': 'one\n', 'before.bin': 'before\n' };
  if (config) files['.devcontainer.json'] = { image, ...config };
  for (const [name, content] of Object.entries(files)) host.write({ [path.join(main, name)]: content });
  host.write({ 'home/.gitconfig': '[user]\nname = T\nemail = t@example.com\n' });
  trackContainers(host);
  managedContainers(main);

  const { run, cli } = user.takeOver(host);
  const outside = (cwd) => (script) => run('sh', ['-ec', script], { cwd });
  const inMain = (script) => ok(outside(main)(script));
  expect(await inMain('id -u')).not.toBe('0');
  await inMain('git init -qb main; git lfs install --local; git add -A; git commit -qm First');
  const settings = () => inMain('cat .git/config; ls -ln --full-time .git/hooks; cksum .git/hooks/*');
  const before = await settings();
  return {
    main,
    image,
    outside,
    inside: (args) => (script) =>
      cli(['--runtime', engine.runtime, ...args, 'shell', '--', 'sh', '-ec', script], { cwd: main }),
    async expectUntouched() {
      expect(await settings()).toBe(before);
      expect(await inMain(`find .git ! -uid ${user.uid} -o ! -gid ${user.gid}`)).toBe('');
    },
  };
}

/** Installs this checkout's husky and lefthook in the image, as `npm install --global` would. */
function addNpmTools() {
  const context = mkdtempSync('/var/tmp/codex-devpod-image-');
  try {
    for (const name of ['husky', 'lefthook', `lefthook-linux-${process.arch}`])
      cpSync(path.join(ROOT, 'node_modules', name), path.join(context, 'node_modules', name), { recursive: true });
    writeFileSync(
      path.join(context, 'Dockerfile'),
      `FROM ${BASE}
COPY node_modules /usr/local/lib/node_modules
RUN cd /usr/local/bin && chmod -R a+rX ../lib/node_modules \\
  && ln -s ../lib/node_modules/husky/bin.js husky && ln -s ../lib/node_modules/lefthook/bin/index.js lefthook
`,
    );
    docker('build', '--quiet', '--tag', IMAGE, context);
  } finally {
    rmSync(context, { recursive: true });
  }
}
