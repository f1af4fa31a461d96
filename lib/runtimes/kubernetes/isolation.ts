import isolationScript from '../../../remote-scripts/pod-isolation.sh';
import type { Link } from '../../link/link.ts';
import { fallbackOn } from '../../system/errors.ts';
import { fieldsOf, parseObject } from '../../system/fields.ts';
import type { ClusterPlace } from '../../workspace/copy.ts';
import { DEPOT_PORT, type DepotRecord } from './depot.ts';
import { kubectl } from './kubectl.ts';
import { runInPod } from './link.ts';
import { LABELS, podManifest } from './manifest.ts';

export const NOT_ENFORCED = 'the cluster does not enforce its NetworkPolicy';
const CLOSED = { [LABELS.network]: 'closed' };
const POLICY = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: { name: 'codex-devpod-closed', labels: { 'app.kubernetes.io/managed-by': 'codex-devpod' } },
  spec: { podSelector: { matchLabels: CLOSED }, policyTypes: ['Ingress', 'Egress'] },
};

export interface NetworkPolicy {
  metadata: { name: string };
  spec: {
    podSelector?: {
      matchLabels?: Record<string, string>;
      matchExpressions?: { key: string; operator: string; values?: string[] }[];
    };
    egress?: unknown[];
  };
}

/** Makes our policy, if the namespace lacks it. Says why it would not close a pod, if that can be told without one. */
export async function preparePolicy(place: ClusterPlace, { hasPerl }: DepotRecord): Promise<string | undefined> {
  if (!hasPerl) return 'its image has no Perl';
  const listing = await kubectl(place, ['get', 'networkpolicies', '--output=json']);
  const policies = parseObject<{ items: NetworkPolicy[] }>(listing)?.items ?? [];
  if (!policies.some(({ metadata }) => metadata.name === POLICY.metadata.name))
    await kubectl(place, ['create', '--validate=false', '--filename=-'], POLICY).catch(fallbackOn('duplicate', ''));
  const plan = { name: '', image: '', script: '', user: undefined, template: place.template };
  const { metadata, spec } = podManifest({ ...plan, labels: { ...CLOSED, [LABELS.task]: '' } });
  if (fieldsOf(spec).hostNetwork) return "the pod template gives it the node's network";
  const opener = policies.find((policy) => letsOut(policy, fieldsOf(fieldsOf(metadata).labels)));
  return (
    opener &&
    `the NetworkPolicy ${opener.metadata.name} lets it out, since it also selects pods with ${LABELS.network}=closed`
  );
}

/** Whether a policy allows egress for a pod with these labels. Policies add up, so that would undo ours. */
export function letsOut(
  { spec: { podSelector = {}, egress = [] } }: NetworkPolicy,
  labels: Record<string, unknown>,
): boolean {
  const { matchLabels = {}, matchExpressions = [] } = podSelector;
  const holds = matchExpressions.every(({ key, operator, values }) => {
    const isFound = values?.length ? values.includes(labels[key] as string) : key in labels;
    return isFound === ['In', 'Exists'].includes(operator);
  });
  return egress.length > 0 && holds && Object.entries(matchLabels).every(([key, value]) => labels[key] === value);
}

/** Puts a pod under our policy. False if it can still reach its depot, DNS or the API server after `seconds`. */
export async function closeNetwork(
  place: ClusterPlace,
  pod: { name: string; link: Link },
  { address, nameservers }: DepotRecord,
  seconds: number,
): Promise<boolean> {
  await kubectl(place, ['patch', 'pod', pod.name, `--patch=${JSON.stringify({ metadata: { labels: CLOSED } })}`]);
  const peers = [`${address},${DEPOT_PORT}`, ...nameservers.map((server) => `${server},53`)].join(' ');
  const script = { text: isolationScript, variables: { peers, seconds: String(seconds) } };
  return (await runInPod(place, pod.link, script, (seconds + 60) * 1000))('closed').length > 0;
}
