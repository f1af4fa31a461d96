import { createInterface } from 'node:readline';
import { withProgress } from '../../system/dialog.ts';
import { Failure, fallbackOn } from '../../system/errors.ts';
import { parseObject } from '../../system/fields.ts';
import { oneLine } from '../../system/printable.ts';
import { keepTail, start } from '../../system/processes.ts';
import type { Cluster } from '../../workspace/copy.ts';
import { clusterFailure, kubectl, kubectlCommand } from './kubectl.ts';

/** Long enough for an autoscaler's new node and a large image. */
const START_LIMIT_MS = 10 * 60_000;
/** A container that waits for one of these reasons will not start by itself. */
const HOPELESS = /^(Err|ImagePullBackOff|InvalidImageName|CreateContainer|RunContainerError|CrashLoopBackOff)/;

interface Reason {
  reason?: string;
  message?: string;
}

interface ContainerStatus {
  name: string;
  imageID?: string;
  state?: { running?: object; waiting?: Reason; terminated?: Reason };
}

/** The parts of a pod that we read. */
export interface Pod {
  metadata: {
    name: string;
    uid: string;
    creationTimestamp: string;
    deletionTimestamp?: string;
    labels?: Record<string, string | undefined>;
    annotations?: Record<string, string | undefined>;
  };
  spec: {
    containers: { name: string; volumeMounts?: { name: string }[] }[];
    volumes?: { name: string; projected?: { sources?: { serviceAccountToken?: object }[] } }[];
  };
  status: Reason & {
    phase?: string;
    podIP?: string;
    conditions?: (Reason & { status: string })[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export async function findPod(cluster: Cluster, name: string): Promise<Pod | undefined> {
  return parseObject<Pod>(await kubectl(cluster, ['get', 'pod', name, '--ignore-not-found', '--output=json']));
}

export async function listPods(cluster: Cluster, selector: string): Promise<Pod[]> {
  const listing = await kubectl(cluster, ['get', 'pods', `--selector=${selector}`, '--output=json']);
  return parseObject<{ items: Pod[] }>(listing)?.items ?? [];
}

export function statusOfContainer({ status }: Pod, container: string): ContainerStatus | undefined {
  return status.containerStatuses?.find(({ name }) => name === container);
}

export function isRunning(pod: Pod | undefined, container: string): boolean {
  return Boolean(pod && !pod.metadata.deletionTimestamp && statusOfContainer(pod, container)?.state?.running);
}

/** The cluster's own words for why a pod does not run. */
export function reasonOf({ metadata, status }: Pod): string {
  if (metadata.deletionTimestamp) return 'It is being deleted';
  const states = containerStatuses(status).flatMap(({ state }) => state?.waiting ?? state?.terminated ?? []);
  const unmet = status.conditions?.filter((condition) => condition.status === 'False') ?? [];
  const { reason, message } =
    [status, ...states.filter(isHopeless), ...states, ...unmet].find((one) => one.reason) ?? {};
  return oneLine([reason ?? status.phase, message].filter(Boolean).join(': '));
}

/** Deletes a pod with no grace period, since its work is saved already. */
export async function deletePod(cluster: Cluster, name: string): Promise<void> {
  await kubectl(cluster, ['delete', 'pod', name, '--ignore-not-found', '--wait=false', '--now']);
}

/** Makes a pod, in place of any of that name, and waits until its container runs. A pod that does not start is deleted. */
export async function startPod(
  cluster: Cluster,
  manifest: { metadata: { name: string } },
  container: string,
): Promise<Pod> {
  const { name } = manifest.metadata;
  const create = (): Promise<string> => kubectl(cluster, ['create', '--validate=false', '--filename=-'], manifest);
  if ((await create().catch(fallbackOn('duplicate', undefined))) === undefined) {
    // A node that has gone would never confirm the end of the old pod.
    await kubectl(cluster, ['delete', 'pod', name, '--ignore-not-found', '--force', '--grace-period=0']);
    await create();
  }
  return withProgress('Starting the pod', ({ update }) => awaitStart(cluster, name, container, update)).catch(
    async (error: unknown) => {
      await deletePod(cluster, name).catch(() => undefined);
      throw error;
    },
  );
}

async function awaitStart(
  cluster: Cluster,
  name: string,
  container: string,
  tell: (text: string) => void,
): Promise<Pod> {
  const watch = start(...kubectlCommand(cluster, ['get', 'pod', name, '--watch', '--output=jsonpath={@}{"\\n"}']));
  const log = keepTail(watch.stderr);
  let reason: string | undefined;
  let isLate = false;
  const limit = setTimeout(() => {
    isLate = true;
    watch.stop();
  }, START_LIMIT_MS);
  try {
    for await (const line of createInterface({ input: watch.stdout })) {
      const pod = parseObject<Pod>(line);
      if (!pod) continue;
      if (isRunning(pod, container) && pod.status.podIP) return pod;
      tell((reason = reasonOf(pod)));
      const problem = `The pod ${name} did not start. ${reason}`;
      if (containerStatuses(pod.status).some(({ state }) => isHopeless(state?.waiting ?? state?.terminated))) {
        const fix =
          'Check the image and its name. If its registry needs a login, add imagePullSecrets with --pod-template.';
        throw new Failure('start-failed', problem, { fix });
      }
      if (pod.metadata.deletionTimestamp ?? /Failed|Succeeded/.test(pod.status.phase ?? ''))
        throw new Failure('not-running', problem, { fix: 'Try again.' });
    }
  } finally {
    clearTimeout(limit);
    watch.stop();
  }
  if (!isLate) throw clusterFailure(cluster, log() || 'The watch of the pod ended with EOF.');
  throw new Failure('cluster-full', `The pod ${name} is still pending after ten minutes. ${reason}`, {
    fix: 'Ask for less in "hostRequirements" or --pod-template, or wait for room in the cluster.',
  });
}

function containerStatuses({
  containerStatuses: own = [],
  initContainerStatuses: first = [],
}: Pod['status']): ContainerStatus[] {
  return [...first, ...own];
}

function isHopeless(state: Reason | undefined): boolean {
  return HOPELESS.test(state?.reason ?? '') || state?.reason === 'StartError';
}
