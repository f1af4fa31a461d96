import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { shareCompressedCodex } from './caches.ts';
import { describeUnlessMissing } from './docker.ts';
import { type Host, ROOT } from './host.ts';

export type Pod = {
  metadata: {
    name: string;
    uid: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    deletionTimestamp?: string;
  };
  spec: Record<string, unknown> & { containers: (Record<string, unknown> & { name: string; image: string })[] };
  status: Record<string, unknown> & { phase: string; podIP?: string };
};

type NamespaceOptions = { enforcesPolicies?: boolean; podSecurity?: 'restricted' | 'baseline' | 'privileged' };

const FOLDER = process.env.CODEX_DEVPOD_TEST_CLUSTER ?? '';
const ADMIN_KUBECONFIG = path.join(FOLDER, 'kubeconfig');
const ROLE = path.join(ROOT, 'docs/kubernetes-role.yaml');

export const hasCluster = FOLDER !== '' && existsSync(ADMIN_KUBECONFIG);

/** `localhost:PORT`, which means the same registry on this machine, in the engine and in the cluster. */
export const REGISTRY = hasCluster ? readFileSync(path.join(FOLDER, 'registry'), 'utf8').trim() : '';

/** `describe` for suites that need the cluster. They may be skipped on a user's machine, never in CI. */
export function describeWithCluster(name: string, suite: () => void) {
  return describeUnlessMissing(hasCluster ? undefined : 'the cluster that .ci/cluster starts', name, suite);
}

/** Kills the API server and waits for the next one. Every test that is using the cluster loses its connections. */
export async function restartApiServer() {
  const name = path.basename(FOLDER).replace('codex-devpod-cluster-', '');
  await promisify(execFile)(path.join(ROOT, '.ci/cluster'), ['restart-api', name]);
}

/** A new namespace. The host's kubeconfig gets the context `test`, whose user has only the manual's Role there. */
export function clusterNamespace(
  host: Host,
  { enforcesPolicies = true, podSecurity = 'restricted' }: NamespaceOptions = {},
) {
  shareCompressedCodex(host.env);
  const namespace = `test-${randomBytes(5).toString('hex')}`;

  /** Runs kubectl in the namespace as the administrator. A last argument `{ input }` is its stdin; objects become JSON. */
  function admin(...args: (string | { input: string | object })[]): string {
    const words = args.filter((arg) => typeof arg === 'string');
    const input = args.find((arg) => typeof arg !== 'string')?.input ?? '';
    const place = ['--kubeconfig', ADMIN_KUBECONFIG, '--cache-dir', '', '--namespace', namespace];
    return execFileSync('kubectl', [...place, ...words], {
      input: typeof input === 'string' ? input : JSON.stringify(input),
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
      stdio: 'pipe',
      timeout: 120_000,
    }).trim();
  }

  function logInWith(token: string) {
    const kubeconfig = {
      ...JSON.parse(readFileSync(ADMIN_KUBECONFIG, 'utf8')),
      users: [{ name: 'user', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'user' } }],
      'current-context': 'test',
    };
    host.write({ [path.join(host.home, '.kube/config')]: kubeconfig }, 0o600);
  }

  const labels = { 'enforces-policies': `${enforcesPolicies}`, 'pod-security.kubernetes.io/enforce': podSecurity };
  admin('create', '--filename=-', {
    input: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } },
  });
  onTestFinished(() => {
    admin('delete', 'namespace', namespace, '--wait=false');
    admin('delete', 'pods', '--all', '--now', '--wait=false');
  });
  admin('create', '--filename', ROLE);
  admin('create', 'serviceaccount', 'user');
  admin('create', 'rolebinding', 'user', '--role=codex-devpod', `--serviceaccount=${namespace}:user`);
  // The cluster refuses pods until a controller has made this account.
  admin('wait', '--for=create', 'serviceaccount/default');
  const token = admin('create', 'token', 'user', '--duration=24h');
  logInWith(token);

  return {
    namespace,
    place: `k8s://test/${namespace}`,
    admin,
    pods: (): Pod[] => JSON.parse(admin('get', 'pods', '--output=json')).items,
    evict(pod: Pod | string) {
      const name = typeof pod === 'string' ? pod : pod.metadata.name;
      const input = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
      admin('create', '--raw', `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, '--filename=-', { input });
    },
    /** A real token lasts at least ten minutes, so the host gets one that the API server refuses in the same way. */
    expireLogin: () => logInWith('expired'),
    renewLogin: () => logInWith(token),
  };
}
