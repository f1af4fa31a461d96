import { engineOutput } from '../../../engines/engine-command.ts';
import { mountOption, volumeOption } from '../../../engines/spec.ts';
import { STAGES } from '../../devcontainer/config.ts';
import { projectSources } from '../../devcontainer/layout.ts';
import type { Project } from '../../devcontainer/project.ts';
import { toolEnvironment } from '../../devcontainer/tool-environment.ts';
import { type CopyJob, machineName } from '../machine.ts';
import { TASK_LABEL } from '../traits.ts';
import type { Created, EngineSite } from './created.ts';
import { mountWorkspace, sharedMounts } from './mounts.ts';
import { type Recipe, splitRun } from './recipe.ts';
import { splitRunOptions } from './run-options.ts';

/** Makes the container of a devcontainer that has an image or a Dockerfile. */
export async function createSingle(
  { engine, isLocal }: EngineSite,
  job: CopyJob,
  project: Project,
  { args, variables }: Recipe,
): Promise<Created> {
  const { options, image, command } = splitRun(args);
  const { mounts, others } = splitRunOptions(options, project.folder);
  const expected = projectSources(project, variables).containerFolder ?? '/';
  const copy = mountWorkspace(
    job,
    mounts.filter(({ source }) => source),
    expected,
  );
  // A volume of the project's own container would let the task change what runs there.
  const own = mounts
    .filter(({ source, target }) => !source && !copy.volumes.some((volume) => volume.target === target))
    .map(({ target }, index) => ({ name: `${machineName(job)}-${index}`, target }));
  const volumes = [...copy.volumes, ...own];
  const shared = sharedMounts(job, isLocal);

  const metadata = [others, await engine.imageLabels(image)].map((part) => JSON.stringify(part)).join();
  const needsNetwork = !job.isGated || STAGES.some((stage) => metadata.includes(stage));
  const choosesNetwork = others.some((word) => /^--(net|network|dns[\w-]*|add-host|link)=/.test(word));
  const creation = [
    ...['create', ...others, `--name=${machineName(job)}`, `--label=${TASK_LABEL}=${job.source.id}`],
    // A container with no set-up to run need never have a network, which also makes its start quicker.
    ...(needsNetwork || choosesNetwork ? [] : ['--network=none']),
    ...[...volumes, ...shared.volumes].map((volume) => `--volume=${volumeOption(volume)}`),
    ...shared.binds.map((bind) => `--mount=${mountOption(bind)}`),
    ...[image, ...command],
  ];
  const id = (
    await engineOutput(engine.name, creation, { cwd: project.folder, env: toolEnvironment(variables) })
  ).trim();
  const needsFilesFirst = 'overrideCommand' in project.config || others.some((word) => word.startsWith('--cap-drop'));
  return { ...copy, id, volumes, links: new Map([[id, copy.links]]), needsFilesFirst, start: () => engine.start(id) };
}
