import path from 'node:path';
import { engineOutput } from '../../engines/engine-command.ts';
import type { Engine, Labels } from '../../engines/engine.ts';
import { DEVCONTAINER_ENGINES, firstReady } from '../../engines/engines.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { note } from '../../system/dialog.ts';
import { digestOf } from '../../system/digest.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import type { ClusterPlace } from '../../workspace/copy.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { approveProject } from '../devcontainer/approval.ts';
import { type DevcontainerSettings, dockerfileOf, hasFeatures, metadataIn } from '../devcontainer/config.ts';
import { projectSources } from '../devcontainer/layout.ts';
import { type Project, projectName } from '../devcontainer/project.ts';
import { withStartLock } from '../devcontainer/start-lock.ts';
import { substitute } from '../devcontainer/variables.ts';
import { provideImage, pushImage } from '../managed/image.ts';
import { recipeOf, splitRun } from '../places/engine/recipe.ts';
import { clusterFolder } from './recent.ts';

/** An image that the host could not pull is tried again after this long. */
const RETRY_PULL_MS = 3_600_000;
const NOT_FOR_PODS = [
  'runArgs',
  'mounts',
  'privileged',
  'capAdd',
  'securityOpt',
  'appPort',
  'forwardPorts',
  'overrideCommand',
];

/** What a project's devcontainer means for a pod. */
export interface PodRecipe {
  image: string;
  /** A name or an id. Undefined if nothing names one. */
  user: string | undefined;
  /** Those of the image, the Features and the project, with their variables as written. */
  settings: DevcontainerSettings[];
  resources: Fields;
}

interface ImageReport {
  id: string;
  user: string | undefined;
  labels: Labels;
}

/** Builds and pushes the image, if the project has a Dockerfile or Features. `commit` stands for the build's files. */
export async function podRecipeOf(
  place: ClusterPlace,
  project: Project,
  commit: string,
  options: OpenOptions,
): Promise<PodRecipe> {
  const { config } = project;
  if (config.dockerComposeFile !== undefined)
    throw usageFailure(
      'A pod cannot be made from Compose.',
      'Name a devcontainer.json with an image in --config, and add the services with --pod-template.',
    );
  const isBuilt = dockerfileOf(config) !== undefined || hasFeatures(config);
  const variables = await approveProject(project, options, 'attach', { keeps: () => false });
  const sources = projectSources(project, variables);
  const { image, report } = isBuilt
    ? await build(place, project, commit, options)
    : await examine(place, substitute(config.image, sources));
  const labelled = metadataIn(report?.labels);
  // The label of an image that was built has the project's settings too.
  const settings = isBuilt ? labelled : [...labelled, config];
  const last = <Name extends keyof DevcontainerSettings>(name: Name): DevcontainerSettings[Name] =>
    settings.findLast((entry) => entry[name])?.[name];
  const user = substitute(last('remoteUser') ?? last('containerUser') ?? report?.user, sources) || undefined;
  return { image, user, settings, resources: resourcesOf(fieldsOf(last('hostRequirements'))) };
}

/** The properties that have no effect on a pod. */
export function unusedOnPods({ config }: Project, { settings }: PodRecipe): string[] {
  // What these two have by default is what a pod does.
  const defaults: Fields = { privileged: false, overrideCommand: true };
  const isSet = (name: string, value: unknown): boolean =>
    value !== undefined && value !== defaults[name] && String(value) !== '';
  const unused = NOT_FOR_PODS.filter((name) =>
    [config, ...settings].some((entry) => isSet(name, fieldsOf(entry)[name])),
  );
  return settings.includes(config) && config.initializeCommand ? [...unused, 'initializeCommand'] : unused;
}

/** The specification's requirements are the least that is needed, and so become requests. A GPU can only be a limit. */
export function resourcesOf({ cpus, memory, storage, gpu }: Fields): Fields {
  const quantity = (size: unknown): string | undefined => {
    if (size === undefined) return undefined;
    const [, amount, unit = ''] =
      /^\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?\s*$/i.exec(JSON.stringify(size).replaceAll('"', '')) ?? [];
    if (amount) return amount + (unit && `${unit.toUpperCase()}i`);
    const problem = `"hostRequirements" has the size ${JSON.stringify(size)}.`;
    throw new Failure('invalid-devcontainer', problem, { fix: 'Write a size such as "8gb".' });
  };
  const requests = { cpu: cpus, memory: quantity(memory), 'ephemeral-storage': quantity(storage) };
  return { requests, limits: gpu && gpu !== 'optional' ? { 'nvidia.com/gpu': 1 } : {} };
}

/** An image's label names its user and adds commands. Only an engine of this machine can read it. */
async function examine(
  place: ClusterPlace,
  image: string | undefined,
): Promise<{ image: string; report?: ImageReport }> {
  if (!image)
    throw usageFailure(
      'The devcontainer.json names no image and no Dockerfile.',
      'Add one, such as {"image": "node"}.',
    );
  const file = path.join(clusterFolder(place), `unread-${digestOf(image)}.json`);
  const format = { version: 1, isWhole: (): boolean => true };
  const unread = readRecord<{ at: number }>(file, format);
  if (typeof unread === 'object' && Date.now() - unread.at < RETRY_PULL_MS) return { image };
  try {
    const engine = await hostEngine();
    await provideImage(engine, { image });
    return { image, report: await inspect(engine, image) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    note(`This machine cannot read ${image}, so only devcontainer.json says who its user is and what runs in it.`);
    writeRecord(file, format, { at: Date.now() });
    return { image };
  }
}

async function build(
  place: ClusterPlace,
  project: Project,
  commit: string,
  options: OpenOptions,
): Promise<{ image: string; report: ImageReport }> {
  const { registry } = place;
  if (!registry) {
    const problem = `The image of ${projectName(project)} has to be built, and then pushed to where the cluster can pull it.`;
    throw usageFailure(
      problem,
      'Name a repository there with --pod-registry, such as registry.example.com/team/agents.',
    );
  }
  const engine = await hostEngine();
  const report = await inspect(engine, splitRun((await recipeOf(engine, project, commit, options)).args).image);
  const image = `${registry}:${report.id.replace(/^sha256:/, '').slice(0, 32)}`;
  const file = path.join(clusterFolder(place), `pushed-${digestOf(image)}.json`);
  const format = { version: 1, isWhole: (): boolean => true };
  const push = async (): Promise<void> => {
    if (readRecord(file, format)) return;
    await engineOutput(engine.name, ['tag', report.id, image]);
    await pushImage(engine, image);
    writeRecord(file, format, { image });
  };
  if (!readRecord(file, format)) await withStartLock({ key: `push:${image}`, name: image }, push);
  return { image, report };
}

function hostEngine(): Promise<Engine> {
  const fix = 'Install one of them, or name a finished image in devcontainer.json.';
  const none = (): Failure => new Failure('no-runtime', 'Found no Docker or Podman to build the image with.', { fix });
  return firstReady(Object.values(DEVCONTAINER_ENGINES), (engine) => engine.imageId('none'), none);
}

async function inspect(engine: Engine, image: string): Promise<ImageReport> {
  const [id = '', user, labels] = await Promise.all([
    engine.imageId(image),
    engine.imageUser?.(image),
    engine.imageLabels(image),
  ]);
  return { id, user, labels };
}
