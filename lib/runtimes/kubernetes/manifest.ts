import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { SEED_TARGET } from '../../git/own-git.ts';
import { type Fields, fieldsOf, isFields, objectsOf } from '../../system/fields.ts';
import { readText, saving } from '../../system/files.ts';
import { statePath } from '../../system/paths.ts';
import { SHARED_CODEX_TARGET } from '../../workspace/shared-codex.ts';
import { DEADLINE_SECONDS } from './recent.ts';

export const CONTAINER_NAME = 'workspace';
export const LABELS = { owner: 'codex-devpod/owner', task: 'codex-devpod/task', network: 'codex-devpod/network' };

/** As process 1, the shell reaps orphans while it waits, and it ends only on a signal that it traps. */
export const WAIT = "trap 'exit 0' TERM; while :; do sleep 3600 & wait $!; done";

export interface PodPlan {
  name: string;
  image: string;
  /** POSIX sh. */
  script: string;
  /** Undefined: the image's own user, who may be root. */
  user: { uid: number; gid: number } | undefined;
  labels?: Record<string, string>;
  /** The top folder of a task's copy. */
  top?: string;
  resources?: Fields;
  /** Set for a pod that is to have the gate: the cluster's DNS servers, which serve it until then. */
  nameservers?: string[];
  template: Fields | undefined;
}

export type Manifest = Fields & { metadata: { name: string } };

/** Tells this user's pods from those of others in the namespace. */
export function ownerId(): string {
  const file = statePath('kubernetes-owner-v1');
  if (readText(file) === undefined)
    saving(file, () => writeFileSync(file, randomBytes(8).toString('hex'), { flag: 'a' }));
  return readText(file)?.slice(0, 16) ?? '';
}

/** The template adds to our defaults, and cannot change what makes the pod ours, or give it a token. */
export function podManifest(plan: PodPlan): Manifest {
  const { name, image, script, user, top, nameservers, template = {} } = plan;
  const folders = Object.entries({ codex: SHARED_CODEX_TARGET, objects: SEED_TARGET, ...(top && { copy: top }) });
  const isRoot = !user?.uid;
  const defaults = {
    spec: {
      activeDeadlineSeconds: DEADLINE_SECONDS,
      terminationGracePeriodSeconds: 5,
      enableServiceLinks: false,
      securityContext: {
        seccompProfile: { type: 'RuntimeDefault' },
        ...(user && { runAsUser: user.uid, runAsGroup: user.gid, runAsNonRoot: !isRoot }),
      },
      containers: [{ name: CONTAINER_NAME, resources: plan.resources }],
    },
  };
  const container = {
    name: CONTAINER_NAME,
    image,
    // Kubernetes expands `$(NAME)`, and takes `$$` for `$`.
    command: ['/bin/sh', '-c', script.split('$').join('$$')],
    // Root keeps the usual capabilities, since installing a package needs some of them.
    securityContext: {
      privileged: false,
      allowPrivilegeEscalation: false,
      capabilities: { drop: [isRoot ? 'NET_RAW' : 'ALL'] },
    },
    volumeMounts: folders.map(([volume, mountPath]) => ({ name: `codex-devpod-${volume}`, mountPath })),
  };
  const forGate = nameservers && {
    dnsPolicy: 'None',
    dnsConfig: { nameservers: ['127.0.0.1', ...nameservers.slice(0, 2)] },
    securityContext: { sysctls: [{ name: 'net.ipv4.ip_unprivileged_port_start', value: '0' }] },
  };
  const labels = { 'app.kubernetes.io/managed-by': 'codex-devpod', [LABELS.owner]: ownerId(), ...plan.labels };
  const spec = {
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    containers: [container],
    volumes: folders.map(([volume]) => ({ name: `codex-devpod-${volume}`, emptyDir: {} })),
    ...forGate,
  };
  return [defaults, template, { apiVersion: 'v1', kind: 'Pod', metadata: { name, labels }, spec }].reduce<unknown>(
    merged,
    {},
  ) as Manifest;
}

/** The template for a pod that only helps: it is placed as a task's is, but gets no GPU and no second container. */
export function helperTemplate(template: Fields = {}): Fields {
  const { containers, initContainers, ...spec } = fieldsOf(template.spec);
  const { resources, ...own } = objectsOf(containers).find(({ name }) => name === CONTAINER_NAME) ?? {};
  const plain = Object.entries(fieldsOf(resources)).map(([kind, amounts]) => [
    kind,
    Object.fromEntries(Object.entries(fieldsOf(amounts)).filter(([name]) => !name.includes('/'))),
  ]);
  const container = { ...own, name: CONTAINER_NAME, resources: Object.fromEntries(plain) as Fields };
  return { ...template, spec: { ...spec, containers: [container] } };
}

/** Tables are merged, as are the containers, volumes and variables that share a name. Any other later value wins. */
function merged(earlier: unknown, later: unknown): unknown {
  if (isFields(earlier) && isFields(later)) {
    const names = Object.keys({ ...earlier, ...later });
    return Object.fromEntries(names.map((name) => [name, merged(earlier[name], later[name])]));
  }
  if (!Array.isArray(earlier) || !Array.isArray(later) || !later.every(isFields)) return later ?? earlier;
  const namesake = (item: Fields, list: Fields[]): Fields | undefined => list.find(({ name }) => name === item.name);
  const [before, after] = [objectsOf(earlier), objectsOf(later)];
  return [
    ...before.map((item) => merged(item, namesake(item, after))),
    ...after.filter((item) => !namesake(item, before)),
  ];
}
