import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { CLI, type Host, ROOT, type RunOptions } from './host.ts';

/** `.ci/images --clients` makes it. */
export const CLIENTS_IMAGE = 'codex-devpod-test:clients';
/** It counts as public, and leads to the test's own servers. */
export const PUBLIC_ADDRESS = '93.184.215.7';
export const TOKEN = 'ghp_madeUpWalrus41';

/**
 * Gives a host an internet of its own: a network namespace with no route out, in which every name leads to our servers.
 * From then on, the host's commands run in it.
 */
export async function enterInternet(host: Host) {
  const folder = `${host.root}/internet`;
  const resolvConf = host.write({ 'internet/resolv.conf': `nameserver ${PUBLIC_ADDRESS}\n` });
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-noenc', '-keyout', `${folder}/key.pem`];
  execFileSync('openssl', ['req', '-x509', ...newKey, '-subj', '/CN=Test root', '-out', `${folder}/ca.pem`], {
    stdio: 'pipe',
  });
  const isRoot = process.getuid?.() === 0;
  const setUp = `ip link set lo up && ip route add local ${PUBLIC_ADDRESS} dev lo && mount --bind "$0" /etc/resolv.conf && exec "$@"`;
  const servers = [process.execPath, `${ROOT}/tests/support/internet-servers.js`, folder, PUBLIC_ADDRESS, TOKEN];
  const namespaces = [...(isRoot ? [] : ['--user', '--map-root-user']), '--net', '--mount'];
  const { child, done } = host.startProgram('unshare', [...namespaces, 'sh', '-c', setUp, resolvConf, ...servers]);
  await Promise.race([once(child.stdout, 'data'), done.then(({ stderr }) => Promise.reject(new Error(stderr)))]);

  const enter = (cwd = host.root) => [
    ...[`--target=${child.pid}`, '--net', '--mount', `--wd=${cwd}`],
    ...(isRoot ? [] : ['--user', '--preserve-credentials']),
  ];
  const start = (words: string[], options: RunOptions = {}) =>
    host.startProgram('nsenter', [...enter(options.cwd), ...words], options);
  Object.assign(host.env, { NODE_EXTRA_CA_CERTS: `${folder}/ca.pem` });
  host.startCli = (args, options) => start([process.execPath, CLI, ...args], options);
  host.cli = (args, options) => host.startCli(args, options).done;
  const entries = (name: string) =>
    existsSync(`${folder}/${name}`)
      ? readFileSync(`${folder}/${name}`, 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line))
      : [];
  return {
    folder,
    pid: child.pid as number,
    start,
    /** The start of a command line that runs in it. */
    prefix: ['nsenter', ...enter()],
    authority: readFileSync(`${folder}/ca.pem`, 'utf8'),
    lookups: () => entries('lookups'),
    requests: () => entries('requests'),
    proxied: () => entries('proxied'),
  };
}
