import path from 'node:path';
import { harmlessVariables } from '../../link/route.ts';
import { caller } from '../../system/caller.ts';
import { Failure } from '../../system/errors.ts';
import type { FailureCode } from '../../system/failure-codes.ts';
import { hostPath } from '../../system/paths.ts';
import { printable } from '../../system/printable.ts';
import { findOnPath, run } from '../../system/processes.ts';
import type { Cluster } from '../../workspace/copy.ts';
import type { PodAddress } from './address.ts';

const LIMIT_MS = 60_000;
/** The variables that choose the account of a cloud's login plugin. */
const LOGIN_VARIABLES = ['AWS_PROFILE', 'AWS_REGION', 'AWS_CONFIG_FILE', 'CLOUDSDK_CONFIG', 'AZURE_CONFIG_DIR'];

/** By what kubectl says, the kind of failure and the next step. The first that fits counts. */
// prettier-ignore
const FAILURES: [RegExp, FailureCode, string][] = [
  [/Unauthorized|must be logged in|getting credentials|certificate has expired/, 'cluster-login',
    'Sign in to the cluster again, until `kubectl get pods` works.'],
  [/exceeded quota/, 'cluster-full', 'Let other pods end, start fewer with --parallel, or have the quota raised.'],
  [/failed quota/, 'refused', 'Give the pod its resources with --pod-template.'],
  [/violates PodSecurity/, 'refused', 'Set "remoteUser" in devcontainer.json to a user who is not root, or choose another namespace.'],
  [/forbidden: User/, 'engine-forbidden', "Ask the cluster's administrator for the Role in docs/kubernetes-role.yaml."],
  [/\(AlreadyExists\)/, 'duplicate', 'Try again.'],
  [/\(NotFound\)/, 'not-found', 'Check the name with `kubectl get pods`, and the namespace.'],
  [/context.*(does not exist|was not found|is not set)/, 'no-place', 'Run `kubectl config get-contexts` for the names.'],
  [/refused|Unable to connect|timeout|deadline|EOF|ServiceUnavailable|TooManyRequests|InternalError|reset by peer/i, 'engine-down',
    'Check that the cluster is up and that this machine reaches it.'],
];

/** The namespace that an address names. Its context is pinned, so that a later `use-context` leads nowhere else. */
export async function clusterOf({ context, namespace }: PodAddress): Promise<Cluster> {
  const { PATH, ...variables } = harmlessVariables(LOGIN_VARIABLES);
  const files = caller().env.KUBECONFIG?.split(path.delimiter).filter(Boolean) ?? [];
  if (files.length > 0) variables.KUBECONFIG = files.map((file) => hostPath(file)).join(path.delimiter);
  const cluster = { context, namespace, variables };
  return { ...cluster, context: context || (await kubectl(cluster, ['config', 'current-context'])).trim() };
}

/** The user's own kubectl, for this namespace. */
export function kubectlCommand(
  { context, namespace, variables }: Cluster,
  args: readonly string[],
): [command: string, args: string[], options: { env: NodeJS.ProcessEnv; cwd: string }] {
  const command = findOnPath('kubectl');
  if (!command)
    throw new Failure('engine-missing', 'Kubernetes needs `kubectl` on this machine.', { fix: 'Install it.' });
  const env = { ...caller().env, KUBECONFIG: undefined, ...variables };
  return [command, [`--context=${context}`, `--namespace=${namespace}`, ...args], { env, cwd: '/' }];
}

/** Gives kubectl's output. A failure has the cluster's own reason. */
export async function kubectl(cluster: Cluster, args: string[], input?: object): Promise<string> {
  const [command, words, options] = kubectlCommand(cluster, ['--request-timeout=30s', ...args]);
  const given = { ...options, input: input && JSON.stringify(input), timeoutMs: LIMIT_MS };
  const { status, stdout, stderr } = await run(command, words, given);
  if (status !== 0) throw clusterFailure(cluster, stderr || stdout);
  return stdout;
}

export function clusterFailure({ context }: Cluster, stderr: string): Failure {
  // kubectl logs each failed attempt before it gives its verdict.
  const reason = printable(stderr)
    .replaceAll(/^[EWI]\d{4} .*\n/gm, '')
    .trim();
  const [, code = 'refused', fix = 'Correct that, then try again.'] =
    FAILURES.find(([sign]) => sign.test(reason)) ?? [];
  return new Failure(code, `Kubernetes${context && ` (${context})`}: ${reason}`, { fix });
}

/** Throws unless the user may do this, such as `create pods`. */
export async function requirePermission(cluster: Cluster, verb: string, resource: string): Promise<void> {
  const [kind = '', part] = resource.split('/');
  const asking = kubectlCommand(cluster, ['auth', 'can-i', verb, kind, ...(part ? [`--subresource=${part}`] : [])]);
  const { stdout, stderr } = await run(...asking);
  if (stdout.startsWith('yes')) return;
  const refusal = `It is forbidden: User may not ${verb} ${resource} in the namespace ${cluster.namespace}.`;
  throw clusterFailure(cluster, stdout.startsWith('no') ? refusal : stderr);
}
