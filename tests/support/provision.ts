import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { type Link, LOADER } from '../../lib/link/link.ts';
import { findHostCodex } from '../../lib/provision/host-codex.ts';
import { provisionCodex } from '../../lib/provision/install.ts';
import { locateCodex } from '../../lib/provision/locate.ts';
import { DEFAULT_POLICY } from '../../lib/provision/policy.ts';
import { withLock } from '../../lib/store/lock.ts';
import { run, start } from '../../lib/system/processes.ts';
import { docker } from './docker.ts';
import { CODEX, ROOT } from './host.ts';

const SHARED_CACHE = `${ROOT}/node_modules/.cache`;
let lastImage = Promise.resolve('');

export function dockerLink(container: string, user = 'dev'): Link {
  return {
    startLoader: async () => start('docker', ['exec', '--interactive', '--user', user, container, ...LOADER]),
    close: async () => {},
  } as Link;
}

/**
 * The name of an image like `base` in which `user` already has the real Codex, as a first run would leave it.
 * It is made once for each engine, and shared by every test file.
 */
export function imageWithCodex(base: string, user = 'dev') {
  const make = async () => {
    // Neither the real user's cache nor one test's: the compressed copy serves the next image too.
    const before = process.env.XDG_CACHE_HOME;
    process.env.XDG_CACHE_HOME = SHARED_CACHE;
    try {
      return await makeImage(base, user);
    } finally {
      if (before === undefined) delete process.env.XDG_CACHE_HOME;
      else process.env.XDG_CACHE_HOME = before;
    }
  };
  return (lastImage = lastImage.then(make, make));
}

async function makeImage(base: string, user: string) {
  const host = await findHostCodex(CODEX);
  const recipe = [docker('image', 'inspect', '--format', '{{.Id}}', base), user, locateCodex(host, DEFAULT_POLICY)];
  const tag = createHash('sha256').update(JSON.stringify(recipe)).digest('hex').slice(0, 12);
  const image = `codex-devpod-test:with-codex-${tag}`;
  const exists = () => spawnSync('docker', ['image', 'inspect', image]).status === 0;
  if (exists()) return image;
  await withLock(`${SHARED_CACHE}/codex-devpod/locks/${tag}`, async () => {
    if (exists()) return;
    const command = docker('image', 'inspect', '--format', '{{json .Config.Cmd}}', base);
    const id = docker('run', '--detach', base, 'sleep', '600');
    try {
      await provisionCodex(dockerLink(id, user), host, DEFAULT_POLICY, { mayStart: false });
      const keepCommand = `CMD ${command === 'null' ? '["sh"]' : command}`;
      const { status, stderr } = await run('docker', ['commit', '--change', keepCommand, id, image], {
        timeoutMs: 120_000,
      });
      if (status !== 0) throw new Error(stderr);
    } finally {
      docker('rm', '--force', id);
    }
  });
  return image;
}
