import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { findOnPath } from '../../lib/system/processes.ts';
import { quote } from '../../lib/system/quote.ts';
import { shareCompressedCodex } from './caches.ts';
import { docker, IMAGES, startContainer } from './docker.ts';
import type { Host } from './host.ts';

const SSH = findOnPath('ssh')!;

/**
 * A real OpenSSH server in a container, known to this host as `box`, with a key and a trusted host key.
 * `config` lines go first in the host's SSH config. The image needs sshd. `dialler` is the `docker` that leads there.
 */
export function sshWorkspace(
  host: Host,
  {
    image = IMAGES.debian,
    config = '',
    sshdOptions = [] as string[],
    passphrase = '',
    runArgs = [] as string[],
    dialler = 'docker',
  } = {},
) {
  shareCompressedCodex(host.env);
  // With a network but no route out, each sign-in waits seconds for a name server.
  const container = startContainer(image, '--network', 'none', ...runArgs);
  const directory = '/home/dev/my project';
  const knownHosts = host.write({ 'home/.ssh/known_hosts': '' });
  const key = path.join(host.home, '.ssh/id_ed25519');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', passphrase, '-f', key]);

  const setUp = 'mkdir ~/.ssh "$1" && echo "$2" >~/.ssh/authorized_keys && cat /etc/ssh/ssh_host_ed25519_key.pub';
  const publicKey = readFileSync(`${key}.pub`, 'utf8');
  const hostKey = docker('exec', '--user', 'dev', container, 'sh', '-c', setUp, 'sh', directory, publicKey);
  const sshd = ['/usr/sbin/sshd', '-i', ...sshdOptions.flatMap((option) => ['-o', quote(option)])].join(' ');
  const configFile = host.write({
    'home/.ssh/config': `${config}
Host box
  ProxyCommand ${dialler} exec -i ${container} ${sshd}
Host *
  User dev
  IdentityFile ${key}
  UserKnownHostsFile ${knownHosts}
`,
    [knownHosts]: `box ${hostKey}\n`,
  });
  // OpenSSH takes the home folder from the user database, not from $HOME.
  host.write({ 'bin/ssh': `#!/bin/sh\nexec ${quote(SSH)} -F ${quote(configFile)} "$@"\n` }, 0o755);

  return { workspace: `ssh://box${encodeURI(directory)}`, container, directory, key, hostKey, knownHosts, configFile };
}
