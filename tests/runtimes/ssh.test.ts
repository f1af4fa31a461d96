import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runScript } from '../../lib/link/link.ts';
import { sshTarget } from '../../lib/runtimes/ssh/target.ts';
import { quoteCommand } from '../../lib/system/quote.ts';
import { describeWithDocker, docker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { expectSoundStreams, processesOf, startCat } from '../support/ssh-checks.ts';
import { buildHolder } from '../support/ssh-holder.ts';
import { sshWorkspace } from '../support/ssh.ts';

const PATIENTLY = { timeout: 30_000 };

function setUp(options = {}, env = {}) {
  const host = makeHost(env);
  const box = sshWorkspace(host, options);
  host.enter();
  return { host, box };
}

async function open(workspace, workdir?) {
  const target = await sshTarget({ workspace, workdir, runtime: 'auto' });
  const opened = await target.open({ mayStart: false });
  onTestFinished(() => opened.link.close());
  return opened;
}

/** Opens `ssh://box` in a process of its own, on a terminal. */
function openOnTerminal(host) {
  const holder = buildHolder(host, 'ssh', `sshTarget({ workspace: 'ssh://box' })`);
  const line = `stty cols 200 rows 50; exec ${quoteCommand([process.execPath, holder])}`;
  const terminal = spawn('script', ['-qfec', line, '/dev/null'], { env: host.env });
  onTestFinished(() => void terminal.kill('SIGKILL'));
  let screen = '';
  terminal.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  const sees = (text) => vi.waitFor(() => expect(screen).toContain(text), PATIENTLY);
  return { sees, type: (keys) => terminal.stdin.write(keys), screen: () => screen };
}

describeWithDocker('ssh:// over OpenSSH', () => {
  test('runs every command over one connection, and leaves nothing', async () => {
    const { host, box } = setUp();
    const { link, directory } = await open(box.workspace);
    expect(directory).toBe(box.directory);
    await expectSoundStreams(link);
    const connection = async () => (await runScript(link, { text: 'id -un; echo $PPID' })).stdout;
    expect(await connection()).toMatch(/^dev\n\d+\n$/);
    expect(await connection()).toBe(await connection());
    await link.close();
    await vi.waitFor(() => expect(processesOf(host)).toEqual([]), PATIENTLY);
  });

  test('finds /~/ behind a banner, through a jump host', async () => {
    const config = 'Host inner\n  HostName 127.0.0.1\n  Port 2200\n  HostKeyAlias box\n  ProxyJump box';
    const { box } = setUp({ config });
    docker('exec', box.container, 'sh', '-c', 'echo "printf welcome" >/home/dev/.bashrc; /usr/sbin/sshd -p 2200');
    const { link, directory } = await open('ssh://inner/~/my project', 'src');
    expect(directory).toBe('/home/dev/my project/src');
    expect((await runScript(link, { text: 'echo $SSH_CONNECTION' })).stdout).toMatch(/ 2200\n$/);
  });

  test('signs in with the agent and forwards nothing, whatever the config says', async () => {
    const host = makeHost({ MADE_UP_SECRET: 'made-up-sent' });
    const [agentSocket, usersMaster, marker] = ['agent', 'master', 'marker'].map((name) => path.join(host.root, name));
    host.env.SSH_AUTH_SOCK = agentSocket;
    const config = [
      ...['ForwardAgent yes', 'SendEnv *', 'SetEnv FROM_CONFIG=made-up-set', `RemoteForward /tmp/back ${agentSocket}`],
      ...['ControlMaster auto', `ControlPath ${usersMaster}`, 'RequestTTY force'],
    ].join('\n');
    const box = sshWorkspace(host, { config, sshdOptions: ['AcceptEnv=*'] });
    host.startProgram('ssh-agent', ['-D', '-a', agentSocket]);
    await vi.waitFor(() => execFileSync('ssh-add', [box.key], { env: host.env, stdio: 'pipe' }), PATIENTLY);
    execFileSync('rm', [box.key]);

    const look = 'env; ls /tmp/back; tty';
    const plain = (await host.run('ssh', ['-T', 'box', look])).stdout;
    for (const leak of ['made-up-sent', 'made-up-set', 'SSH_AUTH_SOCK', '/tmp/back']) expect(plain).toContain(leak);
    host.startProgram('ssh', ['-N', '-o', 'ClearAllForwardings=yes', 'box']);
    await vi.waitFor(() => expect(existsSync(usersMaster)).toBe(true), PATIENTLY);
    docker('exec', box.container, 'rm', '/tmp/back');
    const more = `RemoteCommand touch /tmp/back\nForkAfterAuthentication yes\nLocalCommand touch ${marker}\n`;
    host.write({ [box.configFile]: more + readFileSync(box.configFile, 'utf8') });

    host.enter();
    const { stdout } = await runScript((await open('ssh://box')).link, { text: look });
    expect(stdout).toContain('not a tty');
    expect(stdout).not.toMatch(/made-up|SSH_AUTH_SOCK|\/tmp\/back/);
    expect(existsSync(marker)).toBe(false);
  });

  test('refuses an unknown or changed host key, and a locked key, when unattended', async () => {
    const { host, box } = setUp({ passphrase: 'made-up phrase' });
    await expect(open('ssh://box')).rejects.toMatchObject({
      code: 'ssh-denied',
      fix: expect.stringMatching('ssh-add'),
    });
    host.write({ [box.knownHosts]: '' });
    await expect(open('ssh://box')).rejects.toMatchObject({ code: 'host-key-unknown' });
    expect(readFileSync(box.knownHosts, 'utf8')).toBe('');
    host.write({ [box.knownHosts]: `box ${readFileSync(`${box.key}.pub`, 'utf8')}` });
    await expect(open('ssh://box')).rejects.toMatchObject({ code: 'host-key-changed' });
  });

  test('refuses a changed host key even where the config lets ssh carry on', async () => {
    const { host, box } = setUp({ config: 'StrictHostKeyChecking no' });
    host.write({ [box.knownHosts]: `box ${readFileSync(`${box.key}.pub`, 'utf8')}` });
    await expect(open('ssh://box')).rejects.toMatchObject({ code: 'host-key-changed' });
  });

  test('a lost link ends its commands with 255, and opening again says why', async () => {
    const { box } = setUp();
    const { link } = await open('ssh://box');
    const running = await startCat(link);
    docker('kill', box.container);
    expect(await running.exited).toBe(255);
    expect((await runScript(link, { text: 'true' })).status).toBe(255);
    await expect(open('ssh://box')).rejects.toThrow(/Cannot connect to box[^]*not running/);
  });

  test('asks on the terminal, outlasts Ctrl-C, and does not outlast SIGKILL', async () => {
    const { host, box } = setUp({ passphrase: 'made-up phrase' });
    host.write({ [box.knownHosts]: '' });
    host.env.TMPDIR = path.join(host.root, 't');
    mkdirSync(host.env.TMPDIR);
    const terminal = openOnTerminal(host);
    await terminal.sees('fingerprint is SHA256:');
    terminal.type('y');
    await terminal.sees('Enter passphrase');
    terminal.type('made-up phrase\r');
    await terminal.sees('opened');
    expect(terminal.screen()).not.toContain('made-up phrase');
    expect(readFileSync(box.knownHosts, 'utf8')).toContain(box.hostKey.split(' ')[1]);
    terminal.type('\x03');
    await terminal.sees('alive');

    expect(readdirSync(host.env.TMPDIR)).toHaveLength(1);
    process.kill(Number(/opened (\d+)/.exec(terminal.screen())[1]), 'SIGKILL');
    await vi.waitFor(() => expect(processesOf(host)).toEqual([]), PATIENTLY);
    expect(readdirSync(host.env.TMPDIR)).toEqual([]);
  });

  test('Ctrl-C at a question cancels', async () => {
    const { host } = setUp({ passphrase: 'made-up phrase' });
    const terminal = openOnTerminal(host);
    await terminal.sees('Enter passphrase');
    terminal.type('\x03');
    await terminal.sees('failed cancelled');
    await vi.waitFor(() => expect(processesOf(host)).toEqual([]), PATIENTLY);
  });
});
