import { fieldsOf, parseObject } from '../../system/fields.ts';
import { findOnPath, run } from '../../system/processes.ts';
import { type CheckResult, ok } from '../checks.ts';
import { addressText } from './address.ts';
import { requirePermission } from './kubectl.ts';
import { recentClusters } from './recent.ts';

/** All that tasks do in a namespace. */
const PERMISSIONS = {
  pods: ['get', 'list', 'watch', 'create', 'patch', 'delete'],
  'pods/exec': ['get', 'create'],
  networkpolicies: ['list', 'create'],
};

export const hostChecks = { Kubernetes: checkClusters };

/** Only the namespaces that tasks have used of late are asked, since a kubeconfig may name many. */
async function checkClusters(): Promise<CheckResult | undefined> {
  const kubectl = findOnPath('kubectl');
  const clusters = recentClusters();
  if (!kubectl || clusters.length === 0) return undefined;
  for (const cluster of clusters) {
    for (const [resource, verbs] of Object.entries(PERMISSIONS))
      await Promise.all(verbs.map((verb) => requirePermission(cluster, verb, resource)));
  }
  const { clientVersion } = parseObject((await run(kubectl, ['version', '--client', '--output=json'])).stdout) ?? {};
  return ok(
    `kubectl ${String(fieldsOf(clientVersion).gitVersion)} may run tasks on ${clusters.map(addressText).join(', ')}`,
  );
}
