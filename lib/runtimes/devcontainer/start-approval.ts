import type { Container, Engine } from '../../engines/engine.ts';
import { findLinkedWorktree } from '../../git/linked-worktree.ts';
import { mayMoveWorkTree } from '../../git/paths.ts';
import { hasCode } from '../../system/errors.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { approvedVariables, approveProject } from './approval.ts';
import { type CliCall, runCli } from './cli.ts';
import { type DevcontainerConfig, type DevcontainerSettings, hasFeatures, metadataIn } from './config.ts';
import { type Additions, projectNeeds } from './needs.ts';
import { type Project, projectName } from './project.ts';
import { variablesWithPasswords } from './tool-environment.ts';
import { hostValues, namesRead } from './variables.ts';

/** What the CLI's `read-configuration` prints. */
interface ReadResult {
  configuration: DevcontainerConfig;
  workspace: { workspaceMount?: string };
  featuresConfiguration?: { featureSets: { features: DevcontainerSettings[] }[] };
  mergedConfiguration: DevcontainerSettings;
}

/** Gets approval for all that a start would do, including what the image and the Features add to the configuration. */
export async function approveDevcontainerStart(
  engine: Engine,
  project: Project,
  existing: Container | undefined,
  options: OpenOptions,
  own: Pick<Additions, 'powers' | 'keeps'>,
): Promise<Record<string, string>> {
  const { copiesProxies } = await engine.quirks();
  const ask = (additions: Additions = {}): Promise<Record<string, string>> => {
    const copied = copiesProxies ? variablesWithPasswords().filter(([name]) => /proxy/i.test(name)) : [];
    const variables = [...(additions.variables ?? []), ...copied.map(([name]) => name)];
    return approveProject(project, options, 'start', { ...additions, ...own, variables, engine: engine.name });
  };
  if (existing) return ask({ settings: metadataIn(existing.labels) });

  const title = `Reading the image and Features of ${projectName(project)}`;
  const call: CliCall = { engine, project, title, variables: approvedVariables(project.key) };
  const known = JSON.stringify(call.variables);
  let additions = await resolveAdditions(call, own).catch(async (error: unknown) => {
    if (!hasCode(error, 'start-failed')) throw error;
    // The CLI may lack a variable that is not approved yet, or a file that initializeCommand makes.
    const { variables } = await projectNeeds(project, 'start', {}, { engine: engine.name });
    const lacksVariable = Object.keys(hostValues(variables)).some((name) => !(name in call.variables));
    if (!lacksVariable && !project.config.initializeCommand) throw error;
    call.variables = await ask();
    if (project.config.initializeCommand) await initialize(call);
    else if (JSON.stringify(call.variables) === known) throw error;
    return resolveAdditions(call, own);
  });
  for (;;) {
    const variables = await ask(additions);
    if (Object.keys(variables).every((name) => name in call.variables)) return variables;
    // A variable that has just been approved may name another image, or change a mount.
    Object.assign(call.variables, variables);
    additions = await resolveAdditions(call, own);
  }
}

/** Pulls the image and downloads the Features, but runs nothing of theirs or of the project's. */
async function resolveAdditions(call: CliCall, { keeps }: Additions): Promise<Additions> {
  const mountsProject = keeps?.({ kind: 'mount', path: call.project.folder }) ?? true;
  const plain = await plainImageAdditions(call, mountsProject);
  if (plain) return plain;
  const args = ['read-configuration', '--include-merged-configuration'];
  const { configuration, workspace, featuresConfiguration, mergedConfiguration } = await runCli<ReadResult>(call, args);
  const labels = configuration.image ? await call.engine.imageLabels(configuration.image) : {};
  const features = featuresConfiguration?.featureSets.flatMap((set) => set.features) ?? [];
  const written = [...metadataIn(labels), ...features];
  // The label of a Dockerfile's base image is seen only after substitution.
  const merged = JSON.stringify(mergedConfiguration);
  const leaked = variablesWithPasswords().filter(([, value]) => merged.includes(value));
  const { privileged, capAdd, securityOpt, mounts } = mergedConfiguration;
  // The project's own mounts are judged from its file, where their variables can still be told.
  const ownMounts = new Set(configuration.mounts?.map((mount) => JSON.stringify(mount)));
  return {
    settings: [
      { privileged, capAdd, securityOpt, mounts: mounts?.filter((mount) => !ownMounts.has(JSON.stringify(mount))) },
    ],
    workspaceMount: call.project.config.workspaceMount ?? workspace.workspaceMount,
    variables: [...namesRead(written, 'localEnv'), ...leaked.map(([name]) => name)],
  };
}

/** With a local image and no Features, the image's label has all the additions, so the CLI need not run. */
async function plainImageAdditions(
  { engine, project }: CliCall,
  mountsProject: boolean,
): Promise<Additions | undefined> {
  const { image, build, dockerFile, dockerComposeFile } = project.config;
  const isPlain = !(build ?? dockerFile ?? dockerComposeFile) && !hasFeatures(project.config);
  if (!isPlain || !image || image.includes('$') || !(await engine.imageId(image))) return undefined;
  const linked = findLinkedWorktree(project.folder);
  // The CLI asks git what to mount, and git's answer may not be the folder that has `.git`.
  if (mountsProject && (!linked || mayMoveWorkTree(linked.admin))) return undefined;
  return { settings: metadataIn(await engine.imageLabels(image)) };
}

/** `up` runs initializeCommand first, then fails for want of a container. The specification lets it run twice. */
async function initialize(call: CliCall): Promise<void> {
  const args = ['up', '--expect-existing-container', '--skip-post-create'];
  await runCli({ ...call, title: 'Running initializeCommand' }, args).catch(() => undefined);
}
