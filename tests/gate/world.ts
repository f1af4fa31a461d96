import { expect, onTestFinished } from 'vitest';
import { describeUnlessMissing, docker, hasImages, IMAGES } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { CLIENTS_IMAGE, enterInternet } from '../support/internet.ts';
import { imageWithCodex } from '../support/provision.ts';
import { devcontainerProject } from '../support/turns.ts';

/** In CI, the image with the clients is still being made when the tests begin. */
export function describeWithClients(name, suite) {
  const isComing = process.env.CI && hasImages(IMAGES.debian);
  describeUnlessMissing(
    isComing || hasImages(CLIENTS_IMAGE) ? undefined : 'Docker and `.ci/images --clients`',
    name,
    suite,
  );
}

/** A project with a devcontainer, on a host that has an internet of its own. */
export async function gatedProject({ base = CLIENTS_IMAGE, hasCodex = false, env = {}, config = {} } = {}) {
  await expect.poll(() => hasImages(base), { timeout: 600_000, interval: 2000 }).toBe(true);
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
