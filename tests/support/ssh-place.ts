import { realpathSync, statSync } from 'node:fs';
import { findOnPath } from '../../lib/system/processes.ts';
import { standBeforeEngine } from './bad-link.ts';
import { docker, IMAGES } from './docker.ts';
import type { Host } from './host.ts';
import { sshWorkspace } from './ssh.ts';

/** The socket of the engine that the tests use. */
function engineSocket() {
  return docker('context', 'inspect', '--format', '{{.Endpoints.docker.Host}}').replace('unix://', '');
}

/**
 * The SSH host `box`, on a link that can be cut and that counts what is sent. It accepts any variable.
 * With `hasDocker`, its user can use the tests' engine.
 */
export async function sshPlace(host: Host, { hasDocker = false, image = IMAGES.debian, config = '' } = {}) {
  const link = await standBeforeEngine(`${host.root}/link.sock`);
  const sent = host.write({ sent: '' });
  const script = `#!/bin/bash\nexec docker --host unix://${host.root}/link.sock "$@" < <(exec tee -a ${sent})\n`;
  const dialler = host.write({ 'bin/dial': script }, 0o755);
  const socket = engineSocket();
  const mounts = [`${socket}:/var/run/docker.sock`, `${realpathSync(findOnPath('docker')!)}:/usr/bin/docker:ro`];
  const runArgs = hasDocker ? mounts.flatMap((mount) => ['--volume', mount]) : [];
  const box = sshWorkspace(host, { image, config, dialler, runArgs, sshdOptions: ['AcceptEnv=*'] });
  const sh = (text, user = 'dev') => docker('exec', '--user', user, box.container, 'sh', '-c', text);
  if (hasDocker) sh(`echo engine:x:${statSync(socket).gid}:dev >>/etc/group`, 'root');
  // sshd runs this before each command.
  sh(`echo 'env >>~/arrived' >~/.ssh/rc`);

  return {
    ...{ ...box, link, sh },
    sentBytes: () => statSync(sent).size,
    /** The variables of every session so far. */
    arrived: () => sh('cat ~/arrived'),
  };
}
