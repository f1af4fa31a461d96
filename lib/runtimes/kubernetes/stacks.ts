import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import type { Cluster } from '../../workspace/copy.ts';
import { taskKey } from '../../workspace/keys.ts';
import { recallIfWhole } from '../../workspace/memory.ts';
import type { Stack, Teardown } from '../stack.ts';
import { addressText } from './address.ts';
import { forgetDepot } from './depot.ts';
import { CONTAINER_NAME, LABELS, ownerId } from './manifest.ts';
import { deletePod, isRunning, listPods, type Pod } from './pods.ts';

const LIMIT_MS = 5000;

/** This user's pods: those of tasks, and their depots. */
export async function podStacks(clusters: Cluster[]): Promise<Stack[]> {
  const late = (): Failure =>
    new Failure('engine-down', `A cluster did not answer within ${LIMIT_MS / 1000} s.`, {
      fix: 'Check that this machine reaches it.',
    });
  const listIn = async (cluster: Cluster): Promise<Stack[]> =>
    (await listPods(cluster, `${LABELS.owner}=${ownerId()}`))
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map((pod) => stackOf(cluster, pod));
  return (await withDeadline(Promise.all(clusters.map(listIn)), LIMIT_MS, late)).flat();
}

function stackOf(cluster: Cluster, pod: Pod): Stack {
  const { name, labels = {} } = pod.metadata;
  const task = labels[LABELS.task];
  const address = addressText({ ...cluster, pod: name });
  const key = task ? taskKey(task) : address;
  // A pod cannot be stopped and kept.
  const deletion: Teardown = {
    losses: () => Promise.resolve(task ? ['Files that git ignores'] : []),
    run: () => deletePod(cluster, name).then(() => forgetDepot(cluster, name)),
  };
  const taskName = task && recallIfWhole(key).request?.copy?.name;
  return {
    key,
    name: taskName ? `task ${taskName}` : name,
    runtime: 'kubernetes',
    folder: undefined,
    address,
    isOurs: true,
    state: isRunning(pod, CONTAINER_NAME) ? 'running' : (pod.status.phase?.toLowerCase() ?? 'unknown'),
    engine: undefined,
    containers: [],
    stop: deletion,
    remove: deletion,
    leftAlone: () => undefined,
    measure: () => Promise.resolve(0),
  };
}
