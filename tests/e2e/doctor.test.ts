import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { devpodWorkspace } from '../support/devpod.ts';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { CODEX, makeHost } from '../support/host.ts';
import { imageWithCodex } from '../support/provision.ts';
import { containerWorkspace, devcontainerProject } from '../support/turns.ts';

const KEY = 'made-up-walrus-key-41';

function signedInHost(env = {}) {
  const host = makeHost(env);
  host.write({
    'home/.codex/auth.json': { OPENAI_API_KEY: KEY },
    'home/.codex/config.toml': 'analytics.enabled = false\nfeatures.plugins = false\n',
  });
  return host;
}

async function doctor(host, args, options) {
  const { status, stdout, stderr } = await host.cli(['doctor', '--json', ...args], options);
  expect(stdout + stderr).not.toContain('walrus');
  const checks = Object.fromEntries(JSON.parse(stdout).checks.map((check) => [check.name, check]));
  const named = (wanted) => Object.keys(checks).filter((name) => checks[name].status === wanted);
  for (const name of [...named('failed'), ...named('warning')]) expect(checks[name].fix).toBeTruthy();
  return { status, checks, named, stdout };
}

describe('doctor', () => {
  const noEngine = (host) => ({ env: { DOCKER_HOST: `unix://${host.root}/no-engine` } });

  it('goes on past bad settings and a missing login, and still runs the turn', async () => {
    const host = signedInHost();
    rmSync(`${host.codexHome}/auth.json`);
    host.write({ 'home/.config/codex-devpod/config.toml': 'sandbx = "walrus"' });
    const { status, checks, named } = await doctor(host, ['--runtime=local', '--sandbox=read-only'], noEngine(host));
    expect(named('failed')).toEqual(['Settings', 'Login']);
    expect(checks.Login.fix).toContain('codex-devpod login');
    expect(checks['Scripted turn'].status).toBe('ok');
    expect(status).toBe(1);
  });

  it('checks the login with remote control off, and keeps that login out of the keyring', async () => {
    const host = signedInHost();
    host.write({
      '.devcontainer.json': '{',
      'home/.codex/environments.toml': '',
      'home/.codex/config.toml':
        'cli_auth_credentials_store = "auto"\nanalytics.enabled = false\nfeatures.plugins = false\n',
    });
    const log = `${host.root}/starts`;
    const record = `echo "$CODEX_INTERNAL_APP_SERVER_REMOTE_CONTROL_DISABLED $*" >>${log}`;
    const wrapper = host.write({ wrapper: `#!/bin/sh\n${record}\nexec ${CODEX} "$@"` }, 0o755);
    const { checks } = await doctor(host, ['--codex', wrapper], noEngine(host));
    expect(checks.Login.status).toBe('ok');
    expect(readFileSync(log, 'utf8').match(/.*--ws-auth capability-token.*/g)).toEqual([
      expect.stringMatching(/^1 app-server -c cli_auth_credentials_store="file" /),
    ]);
  });

  it('names each broken file, says what it skips, and quotes no secret', async () => {
    const host = signedInHost();
    host.write({
      '.devcontainer.json': '{\n  "image" "debian"\n}',
      'home/.codex/config.toml': '[mcp_servers.a]\ncommand = "a"\nenv = "TOKEN walrus"\n',
    });
    const { status, stdout } = await host.cli(['doctor'], noEngine(host));
    expect(stdout).toMatch(/^failed +Login +.*configuration.*\n.*mcp_servers\.a\.env/m);
    expect(stdout).toMatch(/^failed +Project +.*\.devcontainer\.json:2:11: colon expected\.\n +Fix: /m);
    expect(stdout).toMatch(/^skipped +Scripted turn +needs a link/m);
    expect(stdout).not.toContain('walrus');
    expect(status).toBe(1);
  });
});

describeWithDocker('doctor in a container', () => {
  it('passes in a new devcontainer, and leaves no file and no conversation', async () => {
    const host = signedInHost();
    const { folder, directory } = await devcontainerProject(host);
    const files = readdirSync(folder, { recursive: true });
    const { status, checks, named, stdout } = await doctor(host, [], { cwd: folder });
    expect(status, stdout).toBe(0);
    expect(named('warning')).toEqual(['Sandbox']);
    expect(named('ok')).toEqual(expect.arrayContaining(['Login', 'Docker', 'Codex there', 'rg', 'Scripted turn']));
    expect(checks.Link.detail).toContain(`dev in ${directory}`);
    expect(readdirSync(folder, { recursive: true })).toEqual(files);
    expect((await host.cli(['sessions', '--json'])).stdout).toBe('[]\n');
    expect(readdirSync(host.codexHome)).not.toContain('sessions');
  });

  it('sees the real git directory, what is switched off, and a sandbox that was required', async () => {
    const host = signedInHost();
    execFileSync('git', ['init', '--quiet', `${host.root}/repo`]);
    const runArgs = ['--volume', `${host.root}/repo:/repo`];
    const { select } = await containerWorkspace({ base: IMAGES.busybox, runArgs, directory: '/repo/sub' });
    execFileSync('chmod', ['-R', 'a+rwX', `${host.root}/repo/.git`]);
    await host.cli([...select, 'shell', '--', 'touch', '/repo/.git/hooks/pre-push']);
    const { checks, named } = await doctor(host, [...select, '--sandbox=workspace-write']);
    expect(checks.Git).toMatchObject({
      status: 'warning',
      detail: expect.stringMatching(/has the real git directory.*\nSwitched off .*pre-push: a hook$/),
    });
    expect(named('failed')).toEqual(['Sandbox']);
  });

  it('warns of what a plain DevPod leaves in the container, by name only', async () => {
    const host = signedInHost();
    const pod = devpodWorkspace(host, { image: await imageWithCodex(IMAGES.debian) });
    const args = ['-w', pod.workspace];
    const clean = await doctor(host, args);
    expect(clean.named('ok')).toEqual(expect.arrayContaining(['DevPod', 'DevPod connections', 'DevPod variables']));

    const result = JSON.stringify({ SubstitutionContext: { Env: { MADE_UP_TOKEN: 'walrus', LANG: 'C' } } });
    docker('exec', pod.container, 'sh', '-c', 'echo "$1" >/var/run/devpod/result.json', 'sh', result);
    docker('exec', pod.container, 'sh', '-c', 'mkdir /tmp/auth-agent1 && ssh-agent -a /tmp/auth-agent1/listener.sock');
    docker('exec', pod.container, 'sh', '-c', 'mkdir -p /run/sshd && /usr/sbin/sshd -o ListenAddress=127.0.0.1:12049');
    const { checks, status } = await doctor(host, args);
    expect(checks['DevPod variables'].detail).toMatch(/left 2 host variables .* MADE_UP_TOKEN\.$/);
    expect(checks['DevPod connections'].detail).toContain('now: git and Docker credentials; the SSH agent');
    expect(status).toBe(0);
  });
});
