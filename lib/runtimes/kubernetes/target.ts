import { warn } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import type { Cluster } from '../../workspace/copy.ts';
import type { OpenOptions, WorkspaceRequest } from '../../workspace/workspace.ts';
import type { RuntimeTarget, RuntimeWorkspace } from '../runtime.ts';
import { addressText, parsePodAddress } from './address.ts';
import { clusterOf, requirePermission } from './kubectl.ts';
import { podLink, runInPod } from './link.ts';
import { findPod, isRunning, type Pod, reasonOf } from './pods.ts';

export async function podTarget(rest: string, request: WorkspaceRequest): Promise<RuntimeTarget> {
  const address = parsePodAddress(rest);
  const { pod, container } = address;
  if (!pod)
    throw usageFailure(`k8s://${rest} names no pod.`, "Add a pod's name, or start a task there with `task new --on`.");
  if (request.user) throw usageFailure("Kubernetes runs every command as the container's user.", 'Leave out --user.');
  const cluster = await clusterOf(address);
  const workspace = addressText({ ...address, context: cluster.context });
  return {
    key: workspace,
    name: container ? `${pod}/${container}` : pod,
    request: { ...request, workspace },
    open: (options) => open(cluster, { name: pod, named: container, workdir: request.workdir }, options),
  };
}

async function open(
  cluster: Cluster,
  { name, named, workdir }: { name: string; named: string | undefined; workdir: string | undefined },
  { mayStart }: OpenOptions,
): Promise<RuntimeWorkspace> {
  const [pod] = await Promise.all([
    findPod(cluster, name),
    mayStart && requirePermission(cluster, 'create', 'pods/exec'),
  ]);
  const fix = `Run \`kubectl --context=${cluster.context} --namespace=${cluster.namespace} get pods\`.`;
  if (!pod) throw new Failure('no-such-container', `The namespace ${cluster.namespace} has no pod ${name}.`, { fix });
  const names = pod.spec.containers.map((one) => one.name);
  const container = named ?? pod.metadata.annotations?.['kubectl.kubernetes.io/default-container'] ?? names[0] ?? '';
  if (!names.includes(container))
    throw usageFailure(`The pod ${name} has no container ${container}.`, `Name one of ${names.join(', ')}.`);
  if (!isRunning(pod, container))
    throw new Failure('not-running', `The pod ${name} is not running. ${reasonOf(pod)}.`, { fix });
  if (mayStart && holdsToken(pod, container))
    warn(`The pod ${name} holds a service-account token, so Codex can do in the cluster all that this account may.`);

  const link = podLink(cluster, name, container);
  const isRelative = workdir !== undefined && !workdir.startsWith('/');
  const [[start = '/'] = []] = isRelative ? (await runInPod(cluster, link, { text: 'report in "$PWD"' }))('in') : [];
  const directory = workdir === undefined ? undefined : workspacePath(start, workdir);
  return { link, directory, environment: {}, environmentProbe: 'loginInteractiveShell' };
}

function holdsToken({ spec: { containers, volumes = [] } }: Pod, container: string): boolean {
  const mounted = containers.find(({ name }) => name === container)?.volumeMounts?.map(({ name }) => name) ?? [];
  return volumes.some(
    ({ name, projected }) => mounted.includes(name) && projected?.sources?.some((one) => one.serviceAccountToken),
  );
}
