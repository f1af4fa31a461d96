import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import path from 'node:path';
import depotScript from '../../../remote-scripts/pod-depot.sh';
import fetchScript from '../../../remote-scripts/pod-fetch.sh';
import surveyScript from '../../../remote-scripts/pod-survey.sh';
import { makeCopy } from '../../git/copy/send.ts';
import type { CopySource } from '../../git/copy/source.ts';
import { SEED_TARGET } from '../../git/own-git.ts';
import type { Link } from '../../link/link.ts';
import { withLock } from '../../store/lock.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { warn, withProgress } from '../../system/dialog.ts';
import { digestOf } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import type { Cluster, ClusterPlace } from '../../workspace/copy.ts';
import { SHARED_CODEX_TARGET } from '../../workspace/shared-codex.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { kubectl } from './kubectl.ts';
import { podLink, runInPod } from './link.ts';
import { CONTAINER_NAME, helperTemplate, LABELS, ownerId, podManifest, type PodPlan } from './manifest.ts';
import { findPod, isRunning, startPod, statusOfContainer } from './pods.ts';
import { clusterFolder, noteUse } from './recent.ts';
import type { PodRecipe } from './recipe.ts';

export const DEPOT_PORT = 7417;
/** The user of depots and trial pods. It is not root, so they pass the "restricted" profile with any image. */
export const HELPER_USER = { uid: 1000, gid: 1000 };
/** How long a depot's record is trusted, so that the tasks of a batch do not each ask the cluster. */
const TRUSTED_FOR_MS = 30_000;
const FETCH_LIMIT_MS = 30 * 60_000;
const FORMAT = { version: 1, isWhole: ({ stock }: { stock?: unknown }): boolean => Array.isArray(stock) };

/** What the host knows of a running depot. */
export interface DepotRecord {
  uid: string;
  address: string;
  token: string;
  imageId: string;
  hasPerl: boolean;
  nameservers: string[];
  user: PodPlan['user'];
  /** The ids of the commits and Codex versions that the depot has been sent. */
  stock: string[];
  seenAt: number;
}

/**
 * A pod in which no agent works. Codex and the repository cross the user's uplink to it once, and each task's pod
 * fetches them from there.
 */
export class Depot {
  readonly #place: ClusterPlace;
  readonly #recipe: Pick<PodRecipe, 'image' | 'user'>;
  readonly #name: string;
  readonly #file: string;

  /** `repository` is the host's git directory. */
  constructor(place: ClusterPlace, { image, user }: Pick<PodRecipe, 'image' | 'user'>, repository: string) {
    this.#place = place;
    this.#recipe = { image, user };
    this.#name = `codex-devpod-depot-${digestOf([ownerId(), repository, image, user, place.template], 12)}`;
    this.#file = depotFile(place, this.#name);
  }

  /** Starts the depot, unless it is running. */
  async open(): Promise<DepotRecord> {
    return this.#fresh() ?? this.#locked(() => this.#open());
  }

  link(): Link {
    return podLink(this.#place, this.#name, CONTAINER_NAME);
  }

  /** Sends the depot the Codex and the commit that this task needs, unless it has them. */
  async stock(source: CopySource, codex: OpenOptions['codex']): Promise<DepotRecord> {
    const link = this.link();
    const store = { folder: SEED_TARGET, writer: link, id: this.#name, keepsAll: true };
    const sendings = new Map<string, () => Promise<void>>();
    if (codex)
      sendings.set(codex.id, () =>
        codex.installIn({ writer: link, id: this.#name, folder: `${SHARED_CODEX_TARGET}/own` }),
      );
    const site = { link, top: `${SEED_TARGET}/.copy`, store };
    sendings.set(source.start.work, () => withProgress('Sending the repository', () => makeCopy(source, site)));
    const lacking = (record: DepotRecord): string[] =>
      [...sendings.keys()].filter((id) => record.hasPerl && !record.stock.includes(id));
    const send = async (): Promise<DepotRecord> => {
      const record = await this.#open();
      await Promise.all(lacking(record).map(async (id) => sendings.get(id)?.()));
      return this.#save({ ...record, stock: [...record.stock, ...lacking(record)], seenAt: Date.now() });
    };
    const known = this.#fresh();
    return known && lacking(known).length === 0 ? known : this.#locked(send).finally(() => link.close());
  }

  /** Has a task's pod fetch all that the depot has. If it cannot, the host sends that later. */
  async deliver({ address, token, hasPerl }: DepotRecord, link: Link): Promise<void> {
    const script = { text: fetchScript, variables: { depot: address, token } };
    if (hasPerl && (await runInPod(this.#place, link, script, FETCH_LIMIT_MS))('whole').length > 0) return;
    const reason = hasPerl ? 'This pod cannot reach the others' : 'The image has no Perl';
    warn(`${reason}, so Codex and the repository are sent from this machine.`);
  }

  #locked(work: () => Promise<DepotRecord>): Promise<DepotRecord> {
    return withLock(this.#file, work, {
      activity: 'sending Codex and the repository to the cluster',
      timeoutMs: 2 * FETCH_LIMIT_MS,
    });
  }

  #read(): DepotRecord | undefined {
    const record = readRecord<DepotRecord>(this.#file, FORMAT);
    return record === 'damaged' ? undefined : record;
  }

  #fresh(): DepotRecord | undefined {
    const record = this.#read();
    return record && Math.abs(Date.now() - record.seenAt) < TRUSTED_FOR_MS ? record : undefined;
  }

  #save(record: DepotRecord): DepotRecord {
    writeRecord(this.#file, FORMAT, record);
    return record;
  }

  async #open(): Promise<DepotRecord> {
    const [place, known, fresh] = [this.#place, this.#read(), this.#fresh()];
    if (fresh) return fresh;
    noteUse(place);
    const found = known && (await findPod(place, this.#name));
    if (known && found?.metadata.uid === known.uid && isRunning(found, CONTAINER_NAME))
      return this.#save({ ...known, seenAt: Date.now() });

    const { image, user = '' } = this.#recipe;
    const template = helperTemplate(place.template);
    const manifest = podManifest({ name: this.#name, image, script: depotScript, user: HELPER_USER, template });
    await deleteEndedPods(place);
    const pod = await startPod(place, manifest, CONTAINER_NAME);
    const token = randomBytes(16).toString('hex');
    const reports = await runInPod(place, this.link(), { text: surveyScript, variables: { token, user } });
    return this.#save({
      uid: pod.metadata.uid,
      address: pod.status.podIP ?? '',
      token,
      imageId: statusOfContainer(pod, CONTAINER_NAME)?.imageID ?? image,
      hasPerl: reports('perl').length > 0,
      nameservers: reports('nameserver')
        .flat()
        .filter((address) => !/^127\.|^::1$|%/.test(address)),
      user: idsOf(user, reports('user')[0], image),
      stock: [],
      seenAt: Date.now(),
    });
  }
}

/** Removes the record of a depot that has been deleted. */
export function forgetDepot(cluster: Cluster, name: string): void {
  rmSync(depotFile(cluster, name), { force: true });
}

function depotFile(cluster: Cluster, name: string): string {
  return path.join(clusterFolder(cluster), `${name}.json`);
}

/** A pod that has ended stays in the cluster's listings until someone deletes it. */
async function deleteEndedPods(cluster: Cluster): Promise<void> {
  const ended = [
    '--field-selector=status.phase!=Running,status.phase!=Pending',
    `--selector=${LABELS.owner}=${ownerId()}`,
  ];
  await kubectl(cluster, ['delete', 'pods', '--wait=false', ...ended]);
}

/** The user's numeric ids, since Kubernetes takes no name. `entry` has the ids from the image's `/etc/passwd`. */
function idsOf(user: string, entry: string[] | undefined, image: string): PodPlan['user'] {
  if (!user) return undefined;
  const [name = '', group = ''] = user.split(':');
  const [uid, gid] = [Number(entry?.[0] ?? name), Number(/^\d+$/.test(group) ? group : (entry?.[1] ?? 0))];
  if (Number.isInteger(uid)) return { uid, gid };
  throw new Failure('start-failed', `The image ${image} has no user ${name}.`, {
    fix: 'Correct "remoteUser" in devcontainer.json.',
  });
}
