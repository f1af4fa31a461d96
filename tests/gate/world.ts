import { beforeAll, onTestFinished, vi } from 'vitest';
import { describeUnlessMissing, docker, hasImages, IMAGES } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { CLIENTS_IMAGE, enterInternet } from '../support/internet.ts';
import { imageWithCodex } from '../support/provision.ts';
import { devcontainerProject } from '../support/turns.ts';

const IMAGE_LIMIT_MS = 720_000;

/** In CI, the image with the clients is still being made when the tests begin. `lacks` names what else is missing. */
export function describeWithClients(name, suite, lacks = undefined) {
  const isComing = process.env.CI && hasImages(IMAGES.debian);
  const missing = isComing || hasImages(CLIENTS_IMAGE) ? lacks : 'Docker and `.ci/images --clients`';
  describeUnlessMissing(missing, name, () => {
    beforeAll(
      () => vi.waitUntil(() => hasImages(CLIENTS_IMAGE), { timeout: IMAGE_LIMIT_MS, interval: 2000 }),
      IMAGE_LIMIT_MS,
    );
    suite();
  });
}

/** A project with a devcontainer, on a host that has an internet of its own. */
export async function gatedProject({ base = CLIENTS_IMAGE, hasCodex = false, env = {}, config = {} } = {}) {
  const image = hasCodex ? await imageWithCodex(base) : base;
  const host = makeHost(env);
  const internet = await enterInternet(host);
  const project = await devcontainerProject(host, { image, ...config }, 'shop');
  // The container trusts the test's servers, as it would trust real ones.
  host.write({ 'shop/root.pem': internet.authority });
  const cli = (...args) => host.cli(args, { cwd: project.folder });
  const sh = async (script, ...options) => {
    const { status, stdout, stderr } = await cli('shell', ...options, '--', 'sh', '-c', script);
    return { status, stdout: stdout.trim(), stderr };
  };
  const asRoot = (script) => docker('exec', '--user', '0', project.container(), 'bash', '-c', script);
  return { host, internet, ...project, cli, sh, asRoot };
}

export function removeComposeProject(name) {
  onTestFinished(() => {
    const filter = ['--quiet', '--filter', `label=com.docker.compose.project=${name}`];
    const lines = (...args) =>
      docker(...args, ...filter)
        .split('\n')
        .filter(Boolean);
    for (const id of lines('ps', '--all')) docker('rm', '--force', '--volumes', id);
    for (const id of lines('network', 'ls')) docker('network', 'rm', id);
  });
}

/** Prints a page, or `refused`. */
export const get = (url, options = '') =>
  `{ curl -fsSm 10 --cacert root.pem ${options} ${url} || printf refused; echo; }`;
