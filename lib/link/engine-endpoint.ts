import { connect } from 'node:net';
import { Duplex } from 'node:stream';
import { caller } from '../system/caller.ts';
import { hexDigest } from '../system/digest.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { readText } from '../system/files.ts';
import { parseObject } from '../system/fields.ts';
import { homeFolder, hostPath } from '../system/paths.ts';
import { findOnPath, keepTail, start, withCallerDefaults } from '../system/processes.ts';
import type { EngineEndpoint } from './engine-api.ts';
import path from 'node:path';

const SOCKET_SCHEME = 'unix://';
const DEFAULT_ADDRESS = `${SOCKET_SCHEME}/var/run/docker.sock`;

/** The engine that the `docker` command would use: DOCKER_HOST, else the current context, else the default socket. */
export function dockerEndpoint(): EngineEndpoint {
  const address = caller().env.DOCKER_HOST?.trim() || contextAddress() || DEFAULT_ADDRESS;
  return address.startsWith(SOCKET_SCHEME) ? socketEndpoint(address) : dialledEndpoint(address);
}

function contextAddress(): string | undefined {
  const folder = hostPath(caller().env.DOCKER_CONFIG || path.join(homeFolder(), '.docker'));
  const name =
    caller().env.DOCKER_CONTEXT || readSettings<{ currentContext?: string }>(folder, 'config.json')?.currentContext;
  if (!name || name === 'default') return undefined;
  const id = hexDigest(name);
  const context = readSettings<{ Endpoints?: { docker?: { Host?: string } } }>(folder, `contexts/meta/${id}/meta.json`);
  const address = context?.Endpoints?.docker?.Host;
  if (address) return address;
  throw new Failure('docker-settings', `There is no Docker context named ${name}.`, {
    fix: 'Choose one from `docker context ls`, with `docker context use` or DOCKER_CONTEXT.',
  });
}

function readSettings<Settings>(folder: string, name: string): Settings | undefined {
  const file = path.join(folder, name);
  const text = readText(file)?.trim();
  const settings = parseObject<Settings>(text);
  if (settings || !text) return settings;
  throw new Failure('docker-settings', `${file} is not valid JSON.`, { fix: 'Correct it, or set DOCKER_HOST.' });
}

function socketEndpoint(address: string): EngineEndpoint {
  const socket = hostPath(address.slice(SOCKET_SCHEME.length));
  return {
    address,
    connect: () => connect(socket),
    explain(cause) {
      if (hasCode(cause, 'EACCES', 'EPERM')) {
        return new Failure('engine-forbidden', `You have no permission to use Docker at ${address}.`, {
          fix: 'Join the group that owns the socket (`sudo usermod -aG docker "$USER"`) and log in again, or use rootless Docker.',
          cause,
        });
      }
      if (hasCode(cause, 'ENOENT') && !findOnPath('docker')) return dockerMissing();
      const isDown = hasCode(cause, 'ENOENT', 'ECONNREFUSED');
      const problem = isDown ? `is not running at ${address}.` : `at ${address} failed: ${messageOf(cause)}`;
      return new Failure('engine-down', `Docker ${problem}`, {
        fix: 'Start Docker, or point DOCKER_HOST or `docker context use` at a running engine.',
        cause,
      });
    },
  };
}

/** SSH, TCP and TLS are left to the `docker` command, so its keys, certificates and settings all apply. */
function dialledEndpoint(address: string): EngineEndpoint {
  // A connection may be opened on another caller's behalf, and must still lead to this caller's engine.
  const [docker, options] = [findOnPath('docker'), withCallerDefaults({ detached: true })];
  let complaint = (): string => '';
  return {
    address,
    connect() {
      const dialler = start(docker ?? 'docker', ['system', 'dial-stdio'], options);
      complaint = keepTail(dialler.stderr);
      const connection = new Duplex({
        read: () => dialler.stdout.resume(),
        write: (chunk: Buffer, _encoding, done) => dialler.stdin.write(chunk, () => done()),
        final: (done) => dialler.stdin.end(() => done()),
        destroy(error, done) {
          dialler.stop();
          dialler.stdin.destroy();
          dialler.stdout.destroy();
          done(error);
        },
      });
      dialler.stdout.on('data', (chunk) => connection.push(chunk) || dialler.stdout.pause());
      // Waiting for the end of stderr too gives `explain` the whole complaint.
      const closed = [dialler.stdout, dialler.stderr].map((stream) => new Promise((done) => stream.on('close', done)));
      void Promise.all(closed).then(() => connection.push(null));
      return connection;
    },
    explain(cause) {
      if (!docker) return dockerMissing();
      return new Failure('engine-down', `Cannot reach Docker at ${address}: ${complaint() || messageOf(cause)}`, {
        fix: 'Check that `docker version` works, with no password to type.',
        cause,
      });
    },
  };
}

export function dockerMissing(): Failure {
  return new Failure('engine-missing', 'The `docker` command is not installed.', {
    fix: 'Install Docker, or choose another runtime with --runtime.',
  });
}
