import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { findCheckout } from '../../git/checkout.ts';
import { git } from '../../git/run.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { note, withProgress } from '../../system/dialog.ts';
import { fallbackOn, usageFailure } from '../../system/errors.ts';
import type { ClusterPlace, ClusterWishes } from '../../workspace/copy.ts';
import type { Project } from '../devcontainer/project.ts';
import { addressText, parsePodAddress } from './address.ts';
import { Depot, type DepotRecord, HELPER_USER } from './depot.ts';
import { closeNetwork, NOT_ENFORCED, preparePolicy } from './isolation.ts';
import { clusterOf, kubectl } from './kubectl.ts';
import { podLink } from './link.ts';
import { CONTAINER_NAME, helperTemplate, podManifest, WAIT } from './manifest.ts';
import { deletePod, startPod } from './pods.ts';
import { clusterFolder } from './recent.ts';
import { podRecipeOf, unusedOnPods } from './recipe.ts';

const TRIAL_SECONDS = 5;
/** A failed trial is repeated after this long. A passed one is not, since each task's pod checks its own isolation. */
const RETRY_TRIAL_MS = 3_600_000;
const FORMAT = { version: 1, isWhole: ({ at }: { at?: unknown }): boolean => typeof at === 'number' };

export async function clusterPlace(rest: string, { registry, templateFile }: ClusterWishes): Promise<ClusterPlace> {
  const address = parsePodAddress(rest);
  if (address.pod) throw usageFailure('A task gets a pod of its own.', 'Give --on k8s://[CONTEXT]/NAMESPACE.');
  const template = templateFile === undefined ? undefined : (await import('./template.ts')).readTemplate(templateFile);
  const cluster = await clusterOf(address);
  return { ...cluster, kind: 'cluster', name: addressText(cluster), registry, template, templateFile };
}

/**
 * Checks that a task's pod can start, while the user is there to see a failure. With `wantsGate`, it gives the reason
 * why the gate would not hold, if there is one.
 */
export async function examinePlace(
  place: ClusterPlace,
  project: Project | undefined,
  wantsGate: boolean,
): Promise<string | undefined> {
  const checkout = project && findCheckout(project.folder);
  if (!project || !checkout)
    throw usageFailure(
      'A task on Kubernetes needs a devcontainer.json.',
      'Add one, such as {"image": "node", "remoteUser": "node"}.',
    );
  const head = await git(checkout.top, ['rev-parse', 'HEAD']).catch(() => '');
  const recipe = await podRecipeOf(place, project, head.trim(), { mayStart: true });
  const unused = unusedOnPods(project, recipe);
  if (unused.length > 0) note(`A pod goes without ${unused.join(', ')}. --pod-template can add what it needs.`);
  const depot = await new Depot(place, recipe, checkout.common).open();

  const name = `codex-devpod-trial-${randomBytes(6).toString('hex')}`;
  const plan = { ...recipe, name, script: WAIT, user: depot.user, template: place.template };
  const validation = place.template ? '--validate=strict' : '--validate=false';
  const manifest = podManifest({ ...plan, nameservers: wantsGate ? depot.nameservers : undefined });
  const [obstacle] = await Promise.all([
    wantsGate ? preparePolicy(place, depot) : undefined,
    // A quota that is used up only makes the task wait.
    kubectl(place, ['create', '--dry-run=server', validation, '--filename=-'], manifest).catch(
      fallbackOn('cluster-full', ''),
    ),
  ]);
  if (obstacle ?? !wantsGate) return obstacle;
  return (await isEnforced(place, { name, image: recipe.image }, depot)) ? undefined : NOT_ENFORCED;
}

/** Tries our NetworkPolicy on a pod, since a cluster stores a policy whether or not anything enforces it. */
async function isEnforced(
  place: ClusterPlace,
  trial: { name: string; image: string },
  depot: DepotRecord,
): Promise<boolean> {
  const file = path.join(clusterFolder(place), 'trial.json');
  const known = readRecord<{ isClosed: boolean; at: number }>(file, FORMAT);
  if (typeof known === 'object' && (known.isClosed || Date.now() - known.at < RETRY_TRIAL_MS)) return known.isClosed;
  const { name } = trial;
  const manifest = podManifest({
    ...trial,
    script: 'sleep 60',
    user: HELPER_USER,
    template: helperTemplate(place.template),
  });
  await startPod(place, manifest, CONTAINER_NAME);
  const link = podLink(place, name, CONTAINER_NAME);
  const isClosed = await withProgress('Trying whether the cluster enforces a NetworkPolicy', () =>
    closeNetwork(place, { name, link }, depot, TRIAL_SECONDS),
  ).finally(() => deletePod(place, name));
  writeRecord(file, FORMAT, { isClosed, at: Date.now() });
  return isClosed;
}
