import { hexDigest } from '../../../lib/system/digest.ts';
import { poll } from '../../../lib/system/poll.ts';
import { notDone } from '../../measure.ts';
import { engine } from '../processes.ts';
import { ACCOUNT_FOLDER, type WorkRig } from './rig.ts';

/** The engine may be someone else's too, so a thing counts only if its name or labels have the id of a task of ours. */
export async function ofTasks({ ledger }: WorkRig, ...listing: string[]): Promise<string[]> {
  const format = listing[0] === 'ps' ? '{{.Names}} {{.Labels}}' : '{{.Name}} {{.Labels}}';
  const lines = (await engine(...listing, '--format', format)).split('\n');
  const ours = lines.filter((line) => ledger.tasks.some(({ id }) => id && line.includes(id)));
  return ours.map((line) => line.replace(/ .*/, ''));
}

/** The gate's sidecars have no task's id. Each lives in the network of a task's container, which may be gone. */
export async function sidecarsOfTasks({ ledger, created, host }: WorkRig): Promise<string[]> {
  const names = (await engine('ps', '--all', '--filter=name=codex-devpod-gate-', '--format={{.Names}}')).match(/.+/g);
  const ours = created().filter((line) => ledger.tasks.some(({ id }) => id && line.includes(`task-${id}`)));
  // One may end meanwhile, so the status is no guide.
  const { stdout } = await host.run('docker', [
    'inspect',
    '--format={{.Name}} {{.HostConfig.NetworkMode}}',
    ...(names ?? []),
  ]);
  return [...stdout.matchAll(/^\/(\S+) container:(\w+)/gm)].flatMap(([, name = '', holder = '']) =>
    ours.some((line) => line.startsWith(holder)) ? name : [],
  );
}

/** The depot is no task's, and stays for an hour. */
export async function podsOfTasks({ host, cluster }: WorkRig, ...options: string[]): Promise<string[]> {
  if (!cluster) return [];
  const listing = ['get', 'pods', '--selector=codex-devpod/task', '--output=name', ...options];
  const list = async (): Promise<string | undefined> => {
    const { status, stdout } = await host.run('kubectl', [`--namespace=${cluster.namespace}`, ...listing]);
    return status === 0 ? stdout : undefined;
  };
  // The tests share the cluster, and one of them restarts its API server.
  const stdout = await poll(list, { limitMs: 90_000, everyMs: 2000 });
  if (stdout === undefined) throw notDone('The cluster does not list its pods.');
  return stdout.match(/.+/g) ?? [];
}

/** All that the places hold for tasks. */
export async function machinesOf(rig: WorkRig): Promise<string[]> {
  const inAccount = await engine('exec', rig.box, 'sh', '-c', `ls ${ACCOUNT_FOLDER} 2>/dev/null; true`);
  // A container that only fills the shared store has no task's id.
  const store = `codex-devpod-git-${hexDigest(`${rig.shop.folder}/.git`, 12)}`;
  const atStore = await engine('ps', '--all', `--filter=volume=${store}`, '--format={{.Names}}');
  return [
    ...new Set([...(await ofTasks(rig, 'ps', '--all')), ...(atStore.match(/.+/g) ?? [])]),
    ...(await sidecarsOfTasks(rig)),
    ...(await ofTasks(rig, 'volume', 'ls')),
    ...(await ofTasks(rig, 'network', 'ls')),
    ...(inAccount.match(/codex-devpod-task-\S+/g) ?? []),
    ...(await podsOfTasks(rig)),
  ];
}

/** The running devcontainer of the checkout. */
export async function checkoutContainer({ checkout }: WorkRig): Promise<string> {
  return (await engine('ps', '--quiet', '--filter', `label=devcontainer.local_folder=${checkout.folder}`)).trim();
}
