import { execFileSync } from 'node:child_process';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, it, onTestFinished } from 'vitest';
import { TOKEN } from '../support/internet.ts';
import { describeWithClients, gatedProject } from './world.ts';

async function projectOnForge(remoteUser = 'dev') {
  const world = await gatedProject({ config: { remoteUser }, env: { GH_TOKEN: TOKEN } });
  const { host, folder, internet } = world;
  host.write({ 'home/.gitconfig': '[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main' });
  const git = (cwd, ...args) =>
    execFileSync('git', args, { cwd, env: host.env, encoding: 'utf8', stdio: 'pipe' }).trim();
  git(folder, 'init');
  git(folder, 'commit', '--allow-empty', '-m', 'first');
  git(folder, 'branch', 'release');
  git(folder, 'switch', '-c', 'work');
  for (const name of ['our/shop', 'their/shop']) {
    git(folder, 'clone', '--bare', '.', `${internet.folder}/forge/${name}.git`);
    git(`${internet.folder}/forge/${name}.git`, 'symbolic-ref', 'HEAD', 'refs/heads/main');
  }
  git(folder, 'remote', 'add', 'origin', 'git@github.com:our/shop.git');
  git(folder, 'remote', 'add', 'other', 'ssh://git@github.com:22/our/shop');
  const branches = (name) =>
    git(`${internet.folder}/forge/${name}.git`, 'for-each-ref', '--format=%(refname:short) %(subject)').split('\n');
  return { ...world, branches };
}

/** Leads the host's engine through a proxy. Gives a function that tells all that was sent to it. */
function recordEngine(host) {
  const engine = (host.env.DOCKER_HOST ?? 'unix:///var/run/docker.sock').replace('unix://', '');
  const sent = [];
  const proxy = createServer({ allowHalfOpen: true }, (client) => {
    pipeline(
      client.on('data', (bytes) => sent.push(bytes)),
      connect({ path: engine, allowHalfOpen: true }),
      client,
      () => {},
    );
  }).listen(`${host.root}/engine.sock`);
  onTestFinished(() => void proxy.close());
  host.env.DOCKER_HOST = `unix://${host.root}/engine.sock`;
  return () => Buffer.concat(sent).toString('latin1');
}

const attempts = (commands) => commands.map((command) => `{ ${command}; } >&2 && echo yes || echo no`).join('\n');

describeWithClients('--credential github', () => {
  it('pushes the working branch and new ones, and nothing else, with a token that the container never has, even as root', async () => {
    const { sh, host, branches, internet } = await projectOnForge('root');
    const allowed = [
      'git fetch origin && git fetch other',
      'git commit --allow-empty -m second && git push origin work',
      'git push origin HEAD:fresh',
      'head -c 3000000 /dev/urandom >large && git add large && git commit -m third && git push origin work HEAD:fresh',
    ];
    const refused = [
      'git push origin HEAD:main',
      'git push origin HEAD:release',
      'git commit --allow-empty -m fourth && git push origin HEAD:fresh HEAD:main',
      'git push origin :fresh',
      'git push origin $(seq -f HEAD:refs/heads/many-%g 101)',
      'git tag v1 && git push origin v1',
      'git commit --amend -m rewritten && git push --force origin work',
      'git push https://github.com/their/shop.git HEAD:work',
      'git push https://github.com/our/shop.git/../../their/shop.git HEAD:work',
    ];
    const search = `! grep -rlsa "${TOKEN.replace(/.$/, '[$&]')}" /proc/[0-9]*/environ /tmp /home /etc .git`;
    const onLink = recordEngine(host);
    const { stdout, stderr } = await sh(attempts([...allowed, ...refused, search]), '--credential', 'github');
    expect(stdout.split('\n'), stderr).toEqual([...allowed.map(() => 'yes'), ...refused.map(() => 'no'), 'yes']);
    expect(stderr).toContain('main (the network gate: main is the default branch');
    expect(stderr).toContain('unpack failed: the network gate: a push may change at most 100 refs');
    expect(branches('our/shop')).toEqual(['fresh third', 'main first', 'release first', 'work third']);
    expect(internet.requests().filter(({ path }) => path.includes('their'))).toEqual([]);
    expect(onLink()).toContain('added-by-the-gate');
    for (const form of [TOKEN, btoa(`x-access-token:${TOKEN}`)]) expect(onLink().includes(form)).toBe(false);

    const withOwnLogin = `git push https://x-access-token:${TOKEN}@github.com/their/shop.git HEAD:refs/heads/own`;
    const more = ['--credential', 'github', '--allow-push', 'main', '--allow-host', 'github.com'];
    expect((await sh(attempts(['git push origin HEAD:main', withOwnLogin]), ...more)).stdout).toBe('yes\nno');
    expect([branches('our/shop')[1], branches('their/shop').length]).toEqual(['main fourth', 3]);
  });

  it('does not take a branch for its own when the forge refused it, and a colleague has made it since', async () => {
    const { sh, host, internet, branches } = await projectOnForge();
    const forge = `${internet.folder}/forge/our/shop.git`;
    const hook = '#!/bin/sh\nrm "$0"\nenv -u GIT_QUARANTINE_PATH git branch topic main\nexit 1\n';
    host.write({ [`${forge}/hooks/pre-receive`]: hook }, 0o755);
    const pushes = ['git commit --allow-empty -m second && git push origin HEAD:topic', 'git push origin HEAD:topic'];
    const { stdout, stderr } = await sh(attempts(pushes), '--credential', 'github');
    expect(stdout, stderr).toBe('no\nno');
    expect(stderr).toContain('topic exists, and is not the working branch');
    expect(branches('our/shop')).toContain('topic first');
  });

  it("lets gh work on the project's repository, and on no other", async () => {
    const { sh } = await projectOnForge();
    const allowed = [
      'gh pr list',
      'gh pr create --head work --title Title --body Body',
      'gh api repos/our/shop/issues -f title=x',
    ];
    const refused = [
      'gh api repos/their/shop',
      'gh api user/repos',
      'gh api -X PUT repos/our/shop/pulls/1/merge',
      'gh api -X PATCH repos/our/shop/git/refs/heads/main -f sha=0',
      'gh pr list --repo their/shop',
      `gh api graphql -f query='mutation { createIssue(input: { repositoryId: "R_their/shop", title: "x" }) { issue { id } } }'`,
    ];
    const { stdout, stderr } = await sh(attempts([...allowed, ...refused]), '--credential', 'github');
    expect(stdout.split('\n'), stderr).toEqual([...allowed.map(() => 'yes'), ...refused.map(() => 'no')]);
    expect(stderr).toContain('https://github.com/our/shop/pull/1');
  });
});
