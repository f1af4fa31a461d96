import type { Container, ContainerDetails, Engine } from '../../engines/engine.ts';
import { forbidReuse } from '../../system/caller.ts';
import { workspacePath, type WorkspacePath } from '../../system/paths.ts';
import { isShellName } from '../../system/quote.ts';
import { gitAccessOf } from '../../workspace/git-access.ts';
import type { OpenOptions, Workspace, WorkspaceRequest } from '../../workspace/workspace.ts';
import type { RuntimeWorkspace } from '../runtime.ts';
import { approve, approveProject, type Owner } from './approval.ts';
import { type DevcontainerSettings, metadataIn } from './config.ts';
import { mountedAt, projectSources } from './layout.ts';
import type { Project } from './project.ts';
import { namesRead, substitute, type VariableSources } from './variables.ts';
import { provenFolder } from './worktree-folder.ts';

interface Attachment {
  engine: Engine;
  container: Container | ContainerDetails;
  request: WorkspaceRequest;
  /** A container that was named directly has no project, and its labels alone describe it. */
  owner: Project | Owner;
}

/** What a container's configuration means for the commands that run in it. */
export interface ExecSettings extends Pick<
  Workspace,
  'environment' | 'environmentProbe' | 'forwardPorts' | 'portAttributes'
> {
  directory: WorkspacePath;
  remoteUser: string | undefined;
  sources: VariableSources & { localEnv: Record<string, string> };
}

/** Connects to a running container with the user, folder and variables that `devcontainer exec` would use. */
export async function attach(attachment: Attachment, options: OpenOptions): Promise<RuntimeWorkspace> {
  return attachWith(attachment, await resolveExecSettings(attachment, options));
}

export async function attachWith(
  { engine, container, request, owner }: Attachment,
  settings: ExecSettings,
): Promise<RuntimeWorkspace> {
  const { remoteUser, directory, environment, environmentProbe, forwardPorts } = settings;
  const link = engine.link(container.id, request.user ?? remoteUser);
  return {
    link,
    containerId: container.id,
    execAs: { engine: engine.name, user: request.user ?? remoteUser },
    directory: workspacePath(directory, request.workdir ?? '.'),
    environment,
    environmentProbe,
    hostFolder: 'config' in owner ? owner.folder : undefined,
    forwardPorts,
    portAttributes: settings.portAttributes,
    ...(await gitAccessOf(container.binds, link)),
  };
}

export async function resolveExecSettings(
  { engine, container, owner }: Pick<Attachment, 'container' | 'owner'> & Partial<Attachment>,
  options: OpenOptions,
): Promise<ExecSettings> {
  const project = 'config' in owner ? owner : undefined;
  const metadata = metadataIn(container.labels);
  const entries = [...metadata, project?.config ?? {}];
  const settings = mergeSettings(entries);
  const localEnv =
    'config' in owner
      ? await approveProject(owner, options, 'attach', { settings: metadata })
      : await approve(owner, options, 'attach', () => ({ variables: namesRead(settings, 'localEnv'), powers: [] }));
  const sources = project ? projectSources(project, localEnv, container) : labelSources(container, localEnv);
  if (project) sources.containerFolder = provenFolder(project, container, sources.containerFolder ?? '/');
  if (namesRead(entries, 'containerEnv').length > 0) {
    sources.containerEnv = ('environment' in container ? container : await engine?.inspect(container.id))?.environment;
  }
  const { remoteUser, remoteEnv = {}, userEnvProbe, forwardPorts } = substitute(settings, sources);
  // The value may be a secret, which must leave the workspace with the command that brought it.
  if (namesRead(settings.remoteEnv, 'localEnv').some((name) => name in localEnv)) forbidReuse();
  const variables = Object.entries(remoteEnv).filter(([name]) => isShellName(name));
  return {
    sources: { ...sources, localEnv },
    remoteUser: remoteUser || undefined,
    directory: workspacePath(sources.containerFolder ?? '/', '.'),
    environment: Object.fromEntries(variables.map(([name, value]) => [name, value === null ? null : String(value)])),
    environmentProbe: userEnvProbe ?? 'loginInteractiveShell',
    forwardPorts,
    portAttributes: entries,
  };
}

/** Later entries win, and ports add up. */
function mergeSettings(entries: DevcontainerSettings[]): DevcontainerSettings {
  return {
    remoteUser: entries.findLast((entry) => entry.remoteUser)?.remoteUser,
    userEnvProbe: entries.findLast((entry) => entry.userEnvProbe)?.userEnvProbe,
    forwardPorts: entries.flatMap((entry) => entry.forwardPorts ?? []),
    remoteEnv: Object.fromEntries(entries.flatMap((entry) => Object.entries(entry.remoteEnv ?? {}))),
  };
}

function labelSources(container: Container | ContainerDetails, localEnv: Record<string, string>): VariableSources {
  const localFolder = container.labels['devcontainer.local_folder'];
  const ownFolder = 'directory' in container ? container.directory : undefined;
  return {
    localEnv,
    localFolder,
    configFile: container.labels['devcontainer.config_file'],
    containerFolder: (localFolder && mountedAt(container, localFolder)) || ownFolder,
  };
}
