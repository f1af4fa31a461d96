import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { devpodWorkspace } from './devpod.ts';
import { docker, IMAGES, startContainer } from './docker.ts';
import { installPrivatePodman, startRootlessPodman } from './podman.ts';
import { sshWorkspace } from './ssh.ts';
import { PATIENCE } from './terminal.ts';
import { makeUnprivilegedUser } from './unprivileged.ts';

const STRICT_SSHD = ['MaxSessions=4', 'AllowTcpForwarding=no', 'AllowStreamLocalForwarding=no'];

function inDocker(container, select) {
  return { container, select, sh: (script) => docker('exec', container, 'sh', '-c', script) };
}

function plainContainer(image) {
  const container = startContainer(image, '--network', 'none');
  return inDocker(container, ['-w', `docker:${container}`, '--user', 'dev', '--workdir', '/home/dev']);
}

/** Rootless, for anyone but root. Gives the name of its BusyBox image. */
export function installPodman(host) {
  if (process.getuid() === 0) return installPrivatePodman(host);
  const user = makeUnprivilegedUser();
  const rootless = startRootlessPodman(user, IMAGES.busybox);
  onTestFinished(() => (rootless.stop(), user.remove()));
  rootless.install(host);
  return rootless.load();
}

/** Each makes a workspace with no Codex. `select` has the options that name it, and `sh` runs a script there as root. */
export const RUNTIMES = {
  docker: () => plainContainer(IMAGES.debian),
  busybox: () => plainContainer(IMAGES.busybox),
  ssh(host) {
    const { container, workspace } = sshWorkspace(host, { sshdOptions: STRICT_SSHD });
    return inDocker(container, ['-w', workspace]);
  },
  devpod(host, config = {}) {
    const { container, workspace } = devpodWorkspace(host, { config });
    return inDocker(container, ['-w', workspace]);
  },
  async podman(host) {
    host.enter();
    const podman = async (...args) => (await host.run('podman', args)).stdout.trim();
    await podman('run', '--detach', '--name=app', installPodman(host), 'sleep', '600');
    const select = ['-w', 'docker:app', '--runtime', 'podman', '--user', 'dev'];
    return { select, sh: (script) => podman('exec', 'app', 'sh', '-c', script) };
  },
  local: (host) => ({ select: ['--runtime', 'local', '-w', host.home] }),
};

/** Keeps a `shell` running, and with it what it forwards. */
export async function holdShell(host, args, script = '', options = {}) {
  const held = host.startCli([...args, 'shell', '--', 'sh', '-c', `${script}\necho held; exec sleep 601`], options);
  await expect.poll(() => held.output.stdout + held.output.stderr, PATIENCE).toContain('held\n');
  return held;
}

/** A port of the host that this test occupies until it calls `release`. */
export async function takePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, release: () => once(server.close(), 'close') };
}

export async function freePort() {
  const { port, release } = await takePort();
  await release();
  return port;
}

/** Whether nothing of the host listens on this port. */
export async function isFree(port) {
  const server = createServer();
  return once(server.listen(port, '127.0.0.1'), 'listening').then(
    () => once(server.close(), 'close').then(() => true),
    () => false,
  );
}

/** Sends all of `input`, closes that half of the connection, and gives all that comes back. */
export async function exchange(port, input = '') {
  const socket = connect({ port, host: '127.0.0.1', allowHalfOpen: true });
  const chunks = [];
  await once(socket.on('data', (chunk) => chunks.push(chunk)).end(input), 'close');
  return Buffer.concat(chunks);
}

/** Shell lines that start a server which runs `command` on each connection. */
export function perlServer(address, port, command) {
  const program = `$SIG{CHLD} = "IGNORE";
    $server = IO::Socket::IP->new(LocalHost => shift, LocalPort => shift, Listen => 128, ReuseAddr => 1) or die $@;
    exit if fork;
    while (1) { $client = $server->accept or next; fork or open(STDIN, "<&", $client), open(STDOUT, ">&", $client), exec shift; close $client }`;
  return `perl -MIO::Socket::IP -e '${program}' ${address} ${port} '${command}' </dev/null >/dev/null 2>&1\n`;
}
