import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { PassThrough } from 'node:stream';
import { onTestFinished, vi } from 'vitest';
import { runScript } from '../../lib/link/link.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { findHostCodex } from '../../lib/provision/host-codex.ts';
import { provisionCodex } from '../../lib/provision/install.ts';
import { locateCodex } from '../../lib/provision/locate.ts';
import { DEFAULT_POLICY, validatePolicy } from '../../lib/provision/policy.ts';
import { findOnPath } from '../../lib/system/processes.ts';
import { makeHost } from '../support/host.ts';
import { serveReleases, writePackage } from '../support/releases.ts';
import { withYes } from '../support/user.ts';

const TOOLS = `sh uname id ls sed tr cut cat mkdir mktemp mkfifo chmod rm rmdir mv df find ps gzip tar tee sha256sum shasum`;

/** A host whose Codex is a small 0.200.0, and release servers with nothing published yet. */
export async function setUpHost(files = {}) {
  const host = makeHost();
  const releases = await serveReleases(host);
  host.enter();
  for (const name of Object.keys(process.env)) if (/^npm_config_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const hostCodex = await findHostCodex(writePackage(path.join(host.root, 'package'), '0.200.0', { files }));
  return {
    ...releases,
    host,
    hostCodex,
    said: () => stderr.mock.calls.map(([text]) => text).join(''),
    cached: (folder) => list(path.join(host.home, '.cache/codex-devpod', folder)),
  };
}

/** The same, and a local workspace that has only basic tools and installs under a folder of its own. */
export async function setUp(files = {}) {
  const world = await setUpHost(files);
  const bin = path.join(world.host.root, 'tools');
  mkdirSync(bin);
  for (const tool of TOOLS.split(' ')) if (findOnPath(tool)) symlinkSync(findOnPath(tool), path.join(bin, tool));
  const link = localLink({ PATH: bin, HOME: path.join(world.host.root, 'remote') });
  const remoteDir = path.join(world.host.root, "remote/l'été $(x) [a]*");
  const place = path.join(remoteDir, `codex-devpod.${process.getuid()}`);
  return {
    ...world,
    ...actions(link, world.hostCodex, { remoteDir }),
    link,
    bin,
    place,
    leftInPlace: () => list(place).filter((name) => name !== 'versions'),
    installed: () => list(path.join(place, 'versions')).map((name) => name.split('-')[0]),
  };
}

export function actions(link, hostCodex, defaults = {}) {
  const whole = (policy) => validatePolicy({ ...DEFAULT_POLICY, ...defaults, ...policy });
  return {
    provision: (policy = {}, { over = link, ...options } = {}) =>
      withYes(options, (opening) => provisionCodex(over, hostCodex, whole(policy), opening)),
    /** All that a strict script prints which has the prelude and then shows its two variables. */
    async locate(policy = {}) {
      const { text, variables } = locateCodex(hostCodex, whole(policy));
      const script = { text: `set -eu\n${text}printf '%s|%s' "$codex" "$codex_place"`, variables };
      const { stdout, stderr } = await runScript(link, script);
      return stdout + stderr;
    },
  };
}

/** A link on which `change` sees each piece of an upload and returns what to pass on, or undefined to hang up. */
export function meddling(link, change) {
  return {
    ...link,
    async startLoader() {
      const running = await link.startLoader();
      const stdin = new PassThrough();
      let pieces = 0;
      stdin.on('end', () => running.stdin.end());
      stdin.on('data', (piece) => {
        const passed = pieces++ === 0 ? piece : change(piece, running);
        if (passed) running.stdin.write(passed);
        else running.stdin.end();
      });
      return { ...running, stdin };
    },
  };
}

function list(folder) {
  return existsSync(folder) ? readdirSync(folder).sort() : [];
}
