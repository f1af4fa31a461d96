import path from 'node:path';
import { SEED_TARGET } from '../../git/own-git.ts';
import type { Link } from '../../link/link.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { workspacePath } from '../../system/paths.ts';
import { isShellName } from '../../system/quote.ts';
import type { ClusterPlace } from '../../workspace/copy.ts';
import type { GateSite } from '../../workspace/gate-site.ts';
import { projectKey } from '../../workspace/keys.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { type ExecSettings, resolveExecSettings } from '../devcontainer/attach.ts';
import { hasCommands } from '../devcontainer/config.ts';
import { projectSources } from '../devcontainer/layout.ts';
import { runLifecycleAt } from '../devcontainer/lifecycle.ts';
import { loadProject } from '../devcontainer/project.ts';
import { namesRead } from '../devcontainer/variables.ts';
import { cannotGate } from '../gate-site.ts';
import {
  completeCopy,
  type CopyJob,
  fillCopy,
  type Machine,
  machineName,
  notRunning,
  projectIn,
  readyCopy,
  type ReadyCopy,
  topFor,
} from '../places/machine.ts';
import { TASK_CONTAINER } from '../places/traits.ts';
import type { RuntimeWorkspace } from '../runtime.ts';
import { Depot, type DepotRecord } from './depot.ts';
import { closeNetwork, NOT_ENFORCED, preparePolicy } from './isolation.ts';
import { podLink, runInPod } from './link.ts';
import { CONTAINER_NAME, LABELS, podManifest, WAIT } from './manifest.ts';
import { deletePod, findPod, isRunning, type Pod, startPod } from './pods.ts';
import { noteUse } from './recent.ts';
import { type PodRecipe, podRecipeOf } from './recipe.ts';

/** A busy cluster can take a while to apply a policy to a pod. */
const CLOSING_SECONDS = 30;
const FORMAT = { version: 1, isWhole: ({ settings }: { settings?: unknown }): boolean => Array.isArray(settings) };

/** What a pod was made from. The project's files may have changed since. */
type Made = PodRecipe & { imageId: string };

/** A pod cannot be stopped, so it is deleted whenever its task rests. The next turn gets a new one with the saved work. */
export function podMachine(job: CopyJob, place: ClusterPlace): Machine {
  const remove = (): Promise<void> => deletePod(place, machineName(job));
  return {
    abilities: TASK_CONTAINER,
    open: (options) => new TaskPod(job, place).open(options),
    stop: async ({ hasUnsavedWork }) => (hasUnsavedWork ? undefined : remove()),
    remove,
  };
}

class TaskPod {
  readonly #job: CopyJob;
  readonly #place: ClusterPlace;
  readonly #name: string;
  readonly #file: string;

  constructor(job: CopyJob, place: ClusterPlace) {
    this.#job = job;
    this.#place = place;
    this.#name = machineName(job);
    this.#file = path.join(workspaceStateFolder(job.key), 'pod.json');
  }

  async open(options: OpenOptions): Promise<RuntimeWorkspace> {
    const [ready, made] = [readyCopy(this.#job), readRecord<Made>(this.#file, FORMAT)];
    const pod = ready && (await findPod(this.#place, this.#name));
    if (ready && typeof made === 'object' && isRunning(pod, CONTAINER_NAME) && pod?.metadata.uid === ready.machineId)
      return this.#workspaceOf(ready, made, await this.#settingsOf(ready, made, options));
    if (!options.mayStart) throw notRunning(this.#job);
    return this.#make(options);
  }

  async #make(options: OpenOptions): Promise<RuntimeWorkspace> {
    const [job, place, name] = [this.#job, this.#place, this.#name];
    const project = loadProject(job.folder, job.request.config ?? '');
    const recipe = await podRecipeOf(place, project, job.source.start.work, options);
    const depot = this.#depotOf(recipe);
    const opened = await depot.open();
    const top = topFor(job, projectSources(project, {}).containerFolder ?? '/');
    const manifest = podManifest({
      ...recipe,
      name,
      top,
      script: WAIT,
      user: opened.user,
      labels: { [LABELS.task]: job.source.id },
      nameservers: job.isGated ? opened.nameservers : undefined,
      template: place.template,
    });
    noteUse(place);
    const stocking = depot.stock(job.source, options.codex);
    stocking.catch(() => undefined);
    const pod = await startPod(place, manifest, CONTAINER_NAME);
    try {
      const made = { ...recipe, imageId: opened.imageId };
      writeRecord(this.#file, FORMAT, made);
      const stocked = await stocking;
      await depot.deliver(stocked, this.#link());
      return await this.#setUp(
        pod,
        { machineId: pod.metadata.uid, top, directory: projectIn(job, top) },
        made,
        stocked,
        options,
      );
    } catch (error) {
      // If the pod has gone, as by an eviction, that is reported in place of the command's own error.
      const isLost = !isRunning(await findPod(place, name), CONTAINER_NAME);
      await deletePod(place, name).catch(() => undefined);
      throw isLost ? notRunning(job) : error;
    }
  }

  /** The set-up has the cluster's network and the user's own commit. The agent's work comes once the network is closed. */
  async #setUp(
    pod: Pod,
    ready: ReadyCopy,
    made: Made,
    depot: DepotRecord,
    options: OpenOptions,
  ): Promise<RuntimeWorkspace> {
    const job = this.#job;
    const settings = await this.#settingsOf(ready, made, options);
    const workspace = this.#workspaceOf(ready, made, settings);
    const site = { ...workspace.copy, top: ready.top, link: workspace.link };
    const close = async (): Promise<void> => {
      if (!workspace.gate) return;
      const obstacle = await preparePolicy(this.#place, depot);
      const isClosed =
        !obstacle && (await closeNetwork(this.#place, { name: this.#name, link: site.link }, depot, CLOSING_SECONDS));
      if (!isClosed)
        throw cannotGate(
          `the task ${job.name}`,
          obstacle ?? NOT_ENFORCED,
          'Change that, or start it with --network default.',
        );
    };
    if (hasCommands(made.settings)) {
      await fillCopy(job, site);
      const { uid, creationTimestamp: at } = pod.metadata;
      const start = { runner: 'pod', containerId: uid, times: { Created: at, StartedAt: at }, workTree: ready.top };
      const stopFollowing = await runLifecycleAt(
        { ...job, ...start, link: this.#link(), written: made.settings },
        settings,
      );
      await stopFollowing?.();
      await close();
    } else await Promise.all([fillCopy(job, site), close()]);
    await completeCopy(job, site, ready);
    return workspace;
  }

  /** Variables travel over the link, since a pod's own are stored in the cluster for others to read. */
  async #settingsOf({ directory }: ReadyCopy, { settings }: Made, options: OpenOptions): Promise<ExecSettings> {
    const { folder, request } = this.#job;
    const { config = '' } = request;
    const own = Object.assign({}, ...settings.map(({ containerEnv }) => containerEnv)) as Record<string, string>;
    const names = namesRead(settings, 'containerEnv').filter(isShellName);
    const text = names.map((name) => `[ -z "\${${name}+set}" ] || report set ${name} "$${name}"`).join('\n');
    const inImage = names.length > 0 ? (await runInPod(this.#place, this.#link(), { text }))('set') : [];
    const environment = { ...(Object.fromEntries(inImage) as Record<string, string>), ...own };
    const labels = {
      'devcontainer.metadata': JSON.stringify([{ remoteEnv: own }, ...settings]),
      'devcontainer.local_folder': folder,
      'devcontainer.config_file': config,
    };
    const container = { id: this.#name, name: this.#name, state: 'running', labels, binds: [], environment, directory };
    const owner = { key: projectKey(folder, path.relative(folder, config)), name: path.basename(folder) };
    return resolveExecSettings({ container, owner }, options);
  }

  #workspaceOf(ready: ReadyCopy, made: Made, { environment, environmentProbe }: ExecSettings): RuntimeWorkspace {
    const link = this.#link();
    return {
      link,
      environment,
      environmentProbe,
      directory: workspacePath(ready.directory, this.#job.request.workdir ?? '.'),
      copy: { top: ready.top, store: { folder: SEED_TARGET, writer: link, id: ready.machineId } },
      gate: this.#job.isGated ? this.#gateSite(ready, made) : undefined,
    };
  }

  #gateSite({ machineId }: ReadyCopy, made: Made): GateSite {
    const depot = this.#depotOf(made);
    const link = depot.link();
    return {
      id: machineId,
      hostname: this.#name,
      imageId: made.imageId,
      isUnprivileged: true,
      subnets: [],
      addressesOf: () => Promise.resolve([]),
      pristine: { ...link, startLoader: () => depot.open().then(() => link.startLoader()) },
      sidecar: () => this.#link(),
      removeSidecar: () => Promise.resolve(),
      provideImage: () => Promise.resolve(),
    };
  }

  #depotOf(recipe: PodRecipe): Depot {
    return new Depot(this.#place, recipe, this.#job.source.checkout.common);
  }

  #link(): Link {
    return podLink(this.#place, this.#name, CONTAINER_NAME);
  }
}
