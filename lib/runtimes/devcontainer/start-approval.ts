import type { Container, Engine } from '../../engines/engine.ts';
import { findLinkedWorktree } from '../../git/linked-worktree.ts';
import { findGitPaths, valuesOf } from '../../git/paths.ts';
import { hasCode } from '../../system/errors.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { approvedVariables, approveProject } from './approval.ts';
import { type CliCall, runCli } from './cli.ts';
import { parseMetadata, type Settings } from './config.ts';
import { type Additions, projectNeeds } from './needs.ts';
import { type Project, projectName } from './project.ts';
import { variablesWithPasswords } from './tool-environment.ts';
import { hostValues, namesRead } from './variables.ts';

interface Resolved {
  configuration: { image?: string };
  workspace: { workspaceMount?: string };
  featuresConfiguration?: { featureSets: { features: (Settings & { containerEnv?: unknown })[] }[] };
  mergedConfiguration: Settings;
}

/** Gets approval for all that a start would do, including what the image and the Features add to the configuration. */
export async function approveStart(
  engine: Engine,
  project: Project,
  existing: Container | undefined,
  options: OpenOptions,
  powers: string[],
): Promise<Record<string, string>> {
  const isPodman = engine.name === 'podman' || (await engine.info?.())?.isPodman;
  const ask = (additions: Additions = {}): Promise<Record<string, string>> => {
    // Podman copies the proxy variables into every container.
    const copied = isPodman ? variablesWithPasswords().filter(([name]) => /proxy/i.test(name)) : [];
    const variables = [...(additions.variables ?? []), ...copied.map(([name]) => name)];
    return approveProject(project, options, 'start', { ...additions, variables, powers, engine: engine.name });
  };
  if (existing) return ask({ settings: parseMetadata(existing.labels['devcontainer.metadata']) });

  const title = `Reading the image and Features of ${projectName(project)}`;
  const call: CliCall = { engine, project, title, variables: approvedVariables(project.key) };
  const known = JSON.stringify(call.variables);
  let additions = await resolveAdditions(call).catch(async (error: unknown) => {
    if (!hasCode(error, 'start-failed')) throw error;
    // It may lack a variable that is not approved yet, or a file that initializeCommand makes.
    const { variables } = await projectNeeds(project, 'start', {}, { engine: engine.name });
    const lacksVariable = Object.keys(hostValues(variables)).some((name) => !(name in call.variables));
    if (!lacksVariable && !project.config.initializeCommand) throw error;
    call.variables = await ask();
    if (project.config.initializeCommand) await initialize(call);
    else if (JSON.stringify(call.variables) === known) throw error;
    return resolveAdditions(call);
  });
  for (;;) {
    const variables = await ask(additions);
    if (Object.keys(variables).every((name) => name in call.variables)) return variables;
    // A variable that has just been approved may name another image, or change a mount.
    Object.assign(call.variables, variables);
    additions = await resolveAdditions(call);
  }
}

/** Pulls the image and downloads the Features, but runs nothing of theirs or of the project's. */
async function resolveAdditions(call: CliCall): Promise<Additions> {
  const plain = await plainImageAdditions(call);
  if (plain) return plain;
  const args = ['read-configuration', '--include-merged-configuration'];
  const { configuration, workspace, featuresConfiguration, mergedConfiguration } = await runCli<Resolved>(call, args);
  const labels = configuration.image ? await call.engine.imageLabels(configuration.image) : {};
  const features = featuresConfiguration?.featureSets.flatMap((set) => set.features) ?? [];
  const written = [...parseMetadata(labels['devcontainer.metadata']), ...features];
  // The label of a Dockerfile's base image is seen only after substitution.
  const merged = JSON.stringify(mergedConfiguration);
  const leaked = variablesWithPasswords().filter(([, value]) => merged.includes(value));
  const { privileged, capAdd, securityOpt, mounts } = mergedConfiguration;
  const ownMounts = new Set(listMounts((configuration as Settings).mounts));
  return {
    settings: [
      { privileged, capAdd, securityOpt, mounts: mounts?.filter((mount) => !ownMounts.has(JSON.stringify(mount))) },
    ],
    workspaceMount: call.project.config.workspaceMount ?? workspace.workspaceMount,
    variables: [...namesRead(written, 'localEnv'), ...leaked.map(([name]) => name)],
  };
}

/** An image that is here, with no Features to add, says all in its label. That spares a start of the CLI. */
async function plainImageAdditions({ engine, project }: CliCall): Promise<Additions | undefined> {
  const { image, features = {}, build, dockerFile, dockerComposeFile } = project.config;
  const isPlain = !(build ?? dockerFile ?? dockerComposeFile) && Object.keys(features ?? {}).length === 0;
  if (!isPlain || !image || image.includes('$') || !(await engine.imageId(image))) return undefined;
  // The CLI asks git what to mount, and git's answer may not be the folder that has `.git`.
  if (!findLinkedWorktree(project.folder) || findGitPaths(project.folder)?.configFiles.some(movesWorkTree))
    return undefined;
  return { settings: parseMetadata((await engine.imageLabels(image))['devcontainer.metadata']) };
}

function movesWorkTree(configFile: string): boolean {
  return valuesOf('worktree', configFile).length > 0;
}

/** The project's own mounts are judged from its file, where their variables can still be told. */
function listMounts(mounts: Settings['mounts']): string[] {
  return (mounts ?? []).map((mount) => JSON.stringify(mount));
}

/** `up` runs initializeCommand first, then fails for want of a container. The specification lets it run twice. */
async function initialize(call: CliCall): Promise<void> {
  const args = ['up', '--expect-existing-container', '--skip-post-create'];
  await runCli({ ...call, title: 'Running initializeCommand' }, args).catch(() => undefined);
}
