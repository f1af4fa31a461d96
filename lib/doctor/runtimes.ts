import { appleEngine, suitsApple } from '../engines/apple.ts';
import { dockerEngine } from '../engines/docker.ts';
import type { Engine } from '../engines/engine.ts';
import { LABELS } from '../engines/labels.ts';
import { isUnusedPodman } from '../engines/podman-unused.ts';
import { podmanEngine } from '../engines/podman.ts';
import { listRecords } from '../runtimes/devpod/records.ts';
import { devpodSettings } from '../runtimes/devpod/settings.ts';
import { DEVPOD, DEVSY, type PodTool } from '../runtimes/devpod/tools.ts';
import { hasCode } from '../system/errors.ts';
import { findOnPath, run } from '../system/processes.ts';
import { type Finding, findingOf, ok, type Report, skipped, warning } from './report.ts';

const NOT_INSTALLED = skipped('not installed');

/** Any one is enough, so a broken one only warns. The workspace's check fails if it is the one needed. */
export async function checkRuntimes(report: Report): Promise<void> {
  const findings = Object.entries({
    Docker: checkEngine(dockerEngine),
    Podman: checkPodman(),
    ...(suitsApple() && { 'Apple container': checkEngine(appleEngine) }),
    DevPod: checkDevpod(DEVPOD),
    ...(findOnPath(DEVSY.name) && { Devsy: checkDevpod(DEVSY) }),
    ssh: checkSsh(),
  }).map(([name, finding]) => ({ name, finding: finding.catch(asWarning) }));
  for (const { name, finding } of findings) report.add(name, await finding);
}

function asWarning(error: unknown): Finding {
  return hasCode(error, 'engine-missing') ? NOT_INSTALLED : findingOf(error, 'warning');
}

async function checkEngine(makeEngine: () => Engine): Promise<Finding> {
  const engine = makeEngine();
  const [own, managed] = await Promise.all([engine.list('devcontainer.local_folder'), engine.list(LABELS.folder)]);
  const isPodman = engine.name === 'docker' && (await engine.info?.())?.isPodman;
  const answers = `${isPodman ? 'Podman ' : ''}answers${engine.address && ` at ${engine.address}`}`;
  return ok(`${answers}; devcontainers: ${own.length}; managed containers: ${managed.length}`);
}

async function checkPodman(): Promise<Finding> {
  const podman = findOnPath('podman');
  if (podman && isUnusedPodman(podman)) return skipped('installed, with no containers, so it was not started');
  return checkEngine(podmanEngine);
}

async function checkDevpod(tool: PodTool): Promise<Finding> {
  const devpod = findOnPath(tool.name);
  if (!devpod) return NOT_INSTALLED;
  const settings = await devpodSettings(tool);
  const { context, defaultProvider } = settings;
  const detail = `${devpod}; context ${context}; workspaces: ${listRecords(settings).length}`;
  if (defaultProvider) return ok(`${detail}; provider ${defaultProvider}`);
  return warning(`${detail}; no provider`, `Add one, such as with \`${tool.name} provider add docker\`.`);
}

async function checkSsh(): Promise<Finding> {
  const ssh = findOnPath('ssh');
  if (!ssh) return NOT_INSTALLED;
  const { stderr } = await run(ssh, ['-V']);
  const version = /OpenSSH[^\s,]*/.exec(stderr)?.[0];
  return version
    ? ok(version)
    : warning(`${ssh} is not OpenSSH.`, 'For ssh:// workspaces, install the OpenSSH client.');
}
