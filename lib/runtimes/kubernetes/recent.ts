import path from 'node:path';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { digestOf } from '../../system/digest.ts';
import { listFolder, statsOf } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { statePath } from '../../system/paths.ts';
import type { Cluster } from '../../workspace/copy.ts';

/** Each pod of ours ends by itself after this long. */
export const DEADLINE_SECONDS = 24 * 3600;

const FORMAT = {
  version: 1,
  isWhole: ({ namespace }: { namespace?: unknown }): boolean => typeof namespace === 'string',
};

/** Our folder for what we know of one namespace. */
export function clusterFolder({ context, namespace, variables }: Cluster): string {
  return statePath('kubernetes-v1', digestOf([context, namespace, variables.KUBECONFIG]));
}

/** Records a namespace before a pod is made in it, so that listings ask it. */
export function noteUse({ context, namespace, variables }: Cluster): void {
  const cluster = { context, namespace, variables };
  writeRecord(path.join(clusterFolder(cluster), 'cluster.json'), FORMAT, cluster);
}

/** The namespaces in which a pod of ours may still run. No other is asked for a listing. */
export function recentClusters(): Cluster[] {
  return listFolder(statePath('kubernetes-v1')).flatMap((folder) => {
    const file = path.join(folder, 'cluster.json');
    const isRecent = Date.now() - (statsOf(file)?.mtimeMs ?? 0) < DEADLINE_SECONDS * 1000;
    const cluster = isRecent ? ifPossible(() => readRecord<Cluster>(file, FORMAT)) : undefined;
    return !cluster || cluster === 'damaged' ? [] : [cluster];
  });
}
