import { AsyncResource } from 'node:async_hooks';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { type Container, HELPER_LABEL, isStopped } from '../../../engines/engine.ts';
import { removeNamed } from '../../../engines/volumes.ts';
import { withCloseStep } from '../../../link/link.ts';
import { workspacePath } from '../../../system/paths.ts';
import type { GateSite } from '../../../workspace/gate-site.ts';
import { projectKey } from '../../../workspace/keys.ts';
import type { OpenOptions } from '../../../workspace/workspace.ts';
import { requireContainer } from '../../container/target.ts';
import { type ExecSettings, resolveExecSettings } from '../../devcontainer/attach.ts';
import { hasCommands, metadataIn } from '../../devcontainer/config.ts';
import { sealFile } from '../../devcontainer/gate-choice.ts';
import { runLifecycleAt, type StopFollowing } from '../../devcontainer/lifecycle.ts';
import { findObstacle, seal } from '../../devcontainer/seal.ts';
import { cannotGate, gateSiteOf, ONLY_DOCKER } from '../../gate-site.ts';
import type { RuntimeWorkspace } from '../../runtime.ts';
import {
  completeCopy,
  type CopyJob,
  type Machine,
  machineName,
  notRunning,
  type ReadyCopy,
  readyCopy,
  storeName,
} from '../machine.ts';
import { TASK_CONTAINER, TASK_LABEL } from '../traits.ts';
import { createContainers, fillVolumes, refuseHostMounts, storeOf } from './create.ts';
import type { EngineSite } from './created.ts';
import { atPlace, type EnginePlace } from './reach.ts';

/** A task's container, with its Compose services, on an engine anywhere. */
export function engineMachine(job: CopyJob, place: EnginePlace): Machine {
  const containers = <Result>(work: (containers: TaskContainers) => Result): Result =>
    atPlace(place, (engine) => work(new TaskContainers({ engine, isLocal: place.isLocal }, job)));
  return {
    abilities: { ...TASK_CONTAINER, takesContainerSettings: job.request.config === undefined },
    open: (options) => containers((own) => own.open(options)),
    stop: () => containers((own) => own.stop()),
    remove: ({ withStore }) => containers((own) => own.remove(withStore)),
  };
}

/** The container that Codex works in, ready for commands. */
interface Attached {
  ready: ReadyCopy;
  container: Container;
  settings: Omit<ExecSettings, 'sources'> & Partial<Pick<ExecSettings, 'sources'>>;
}

class TaskContainers {
  readonly #site: EngineSite;
  readonly #job: CopyJob;

  constructor(site: EngineSite, job: CopyJob) {
    this.#site = site;
    this.#job = job;
  }

  async open(options: OpenOptions): Promise<RuntimeWorkspace> {
    const [ready, stack] = [readyCopy(this.#job), await this.#list()];
    const main = stack.find(({ id }) => id === ready?.machineId);
    if (!options.mayStart && main?.state !== 'running') throw notRunning(this.#job);
    if (!ready || !main) {
      // An earlier start may have been cut short, or the container may have been removed.
      if (ready ?? stack.length > 0) await this.remove(false);
      return this.#make(options).catch(async (error: unknown) => {
        await this.remove(false).catch(() => undefined);
        throw error;
      });
    }
    if (options.mayStart && isStopped(main)) await this.#restart(stack);
    const attached = await this.#attach(ready, options);
    const gate = await this.#closeNetwork(main, stack);
    if (gate && options.mayStart) await options.onGate?.(gate);
    return this.#workspaceOf(attached, gate, options.mayStart ? await this.#runLifecycle(attached) : undefined);
  }

  async stop(): Promise<void> {
    const running = (await this.#list()).filter((container) => !isStopped(container));
    await Promise.all(running.map(({ id }) => this.#site.engine.stop(id)));
  }

  async remove(withStore: boolean): Promise<void> {
    const { engine } = this.#site;
    const [own, helpers] = await Promise.all([this.#list(), engine.list(HELPER_LABEL)]);
    const served = [this.#job.source.id, ...own.map(({ id }) => id)];
    const stranded = helpers.filter(
      ({ state, labels }) => state === 'created' && served.includes(labels[HELPER_LABEL] ?? ''),
    );
    for (const { id } of [...stranded, ...own]) {
      await engine.remove(id);
      rmSync(sealFile(id), { force: true });
    }
    await Promise.all(
      (['volume', 'network'] as const).map((kind) => removeNamed(engine, kind, machineName(this.#job))),
    );
    // The engine refuses while a container of another user's task has it.
    if (withStore) await removeNamed(engine, 'volume', storeName(this.#job)).catch(() => undefined);
  }

  #list(): Promise<Container[]> {
    return this.#site.engine.list(`${TASK_LABEL}=${this.#job.source.id}`);
  }

  async #make(options: OpenOptions): Promise<RuntimeWorkspace> {
    const [site, job] = [this.#site, this.#job];
    const created = await createContainers(site, job, options);
    const ready = { machineId: created.id, top: created.top, directory: created.directory };
    const [stack, attached, report] = await Promise.all([
      this.#list(),
      this.#attach(ready, options),
      site.engine.report(created.id),
    ]);
    const { container, settings } = attached;
    refuseHostMounts(stack);
    const user = job.request.user ?? settings.remoteUser ?? (report.Config.User || '0');
    const fill = (): Promise<void> => fillVolumes(site, job, created, { image: report.Image, user });
    const openGate = async (): Promise<GateSite | undefined> => {
      const gate = await this.#closeNetwork(container, stack);
      if (gate) await options.onGate?.(gate);
      return gate;
    };

    if (created.needsFilesFirst) await fill();
    await created.start();
    // With no set-up to wait for, the gate starts while the repository arrives.
    const early = hasLifecycle(attached) ? undefined : openGate();
    early?.catch(() => undefined);
    if (!created.needsFilesFirst) await fill();
    const stopFollowing = await this.#runLifecycle(attached);
    const workspace = this.#workspaceOf(attached, await (early ?? openGate()), stopFollowing);
    await completeCopy(job, { ...workspace.copy, top: ready.top, link: workspace.link }, ready);
    // An engine has addresses for only about 30 networks, and the sealed containers have left these.
    if (job.isGated && stack.length > 1)
      await removeNamed(site.engine, 'network', machineName(job), (name) => !name.endsWith('-gate'));
    return workspace;
  }

  /** A service that lives in another's network namespace can start only after that one. */
  async #restart(stack: Container[]): Promise<void> {
    const { engine } = this.#site;
    const stopped = stack.filter(isStopped);
    const first = await Promise.allSettled(stopped.map(({ id }) => engine.start(id)));
    await Promise.all(stopped.filter((_, at) => first[at]?.status === 'rejected').map(({ id }) => engine.start(id)));
  }

  /** The container's own label has its settings, so the project's files may have changed since it was made. */
  async #attach(ready: ReadyCopy, options: OpenOptions): Promise<Attached> {
    const { engine } = this.#site;
    const { request, folder } = this.#job;
    const container = await requireContainer(engine, ready.machineId);
    const directory = workspacePath(ready.directory);
    if (request.config === undefined) {
      const settings = { directory, remoteUser: undefined, environment: {} };
      return { ready, container, settings: { ...settings, environmentProbe: 'loginInteractiveShell' } };
    }
    const labels = {
      ...container.labels,
      'devcontainer.local_folder': folder,
      'devcontainer.config_file': request.config,
    };
    const owner = { key: projectKey(folder, path.relative(folder, request.config)), name: path.basename(folder) };
    const attachment = { engine, container: { ...container, labels, directory, binds: [] }, request, owner };
    return { ready, container, settings: await resolveExecSettings(attachment, options) };
  }

  async #runLifecycle(attached: Attached): Promise<StopFollowing | undefined> {
    const { ready, container, settings } = attached;
    const { engine } = this.#site;
    if (!settings.sources || !hasLifecycle(attached)) return undefined;
    const { Created, State } = await engine.report(container.id);
    const site = {
      key: this.#job.key,
      name: `the task ${this.#job.name}`,
      runner: engine.name,
      containerId: container.id,
      times: { Created, StartedAt: State.StartedAt },
      link: engine.link(container.id, settings.remoteUser),
      written: metadataIn(container.labels),
      workTree: ready.top,
    };
    return runLifecycleAt(site, { ...settings, sources: settings.sources });
  }

  async #closeNetwork(main: Container, all: Container[]): Promise<GateSite | undefined> {
    const { engine } = this.#site;
    const { networks } = engine;
    if (!this.#job.isGated) return undefined;
    const stack = [main, ...all.filter(({ id }) => id !== main.id)];
    const problem = networks ? (await findObstacle(networks, stack))?.problem : ONLY_DOCKER;
    if (problem || !networks)
      throw cannotGate(`the task ${this.#job.name}`, problem ?? '', 'Change that, or start it with --network default.');
    await seal(networks, stack);
    const site = await gateSiteOf(engine, networks, main, () => this.#list());
    // Pulling runs the engine's command, which must get this place's variables.
    return { ...site, provideImage: AsyncResource.bind((image: string) => site.provideImage(image)) };
  }

  #workspaceOf(attached: Attached, gate: GateSite | undefined, stopFollowing?: StopFollowing): RuntimeWorkspace {
    const { ready, container, settings } = attached;
    const { environment, environmentProbe, forwardPorts, portAttributes } = settings;
    const { user = settings.remoteUser, workdir = '.' } = this.#job.request;
    const link = this.#site.engine.link(container.id, user);
    const store = storeOf(this.#site, this.#job, container.imageId ?? '');
    return {
      environment,
      environmentProbe,
      forwardPorts,
      portAttributes,
      gate,
      link: withCloseStep(link, stopFollowing),
      containerId: container.id,
      directory: workspacePath(ready.directory, workdir),
      copy: { top: ready.top, store },
      sharedCodex: this.#site.isLocal ? undefined : store,
    };
  }
}

function hasLifecycle({ container, settings }: Attached): boolean {
  return settings.sources !== undefined && hasCommands(metadataIn(container.labels));
}
