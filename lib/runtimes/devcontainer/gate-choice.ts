import path from 'node:path';
import { statePath } from '../../system/paths.ts';
import { answersKey, folderKey, recall, remember } from '../../workspace/memory.ts';
import type { OpenOptions, WorkspaceRequest } from '../../workspace/workspace.ts';
import type { Project } from './project.ts';

/** This file exists while the container is off its networks. */
export function sealFile(container: string): string {
  return statePath('sealed-v1', `${container}.json`);
}

/** The gate is remembered for the folder, since the agent can add a configuration or move one. */
export function gatedConfigs({ folder }: Project): string[] | undefined {
  return recall(folderKey(folder)).gatedConfigs;
}

export function configName({ folder, configFile }: Project): string {
  return path.relative(folder, configFile);
}

export function isGated(project: Project, { container }: WorkspaceRequest): boolean {
  return container?.network === undefined ? gatedConfigs(project) !== undefined : container.network === 'gate';
}

/** Whether the project has the gate, or may get it once the user answers the sandbox question. */
export function mayGetGate(project: Project, request: WorkspaceRequest, { mayBeGated }: OpenOptions): boolean {
  const isOpen = !request.container?.network && !recall(answersKey(project.key)).sandboxFallback;
  return isGated(project, request) || (isOpen && mayBeGated === true);
}

export function rememberGate(project: Project): void {
  const configs = new Set(gatedConfigs(project)).add(configName(project));
  remember(folderKey(project.folder), { gatedConfigs: [...configs] });
}

export function forgetGate({ folder }: Project): void {
  remember(folderKey(folder), { gatedConfigs: undefined });
}
