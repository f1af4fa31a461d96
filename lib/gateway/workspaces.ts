import path from 'node:path';
import type { Launch, Run } from '../runs/run.ts';
import { hexDigest } from '../system/digest.ts';
import type { TaskTemplate } from '../tasks/plan.ts';
import { invalidRequest } from './api-error.ts';

/** A workspace that the gateway was started with. */
export interface ServedWorkspace {
  launch: Launch;
  /** Other names that a request may use: the word on the command line, and the folder on the host. */
  aliases: string[];
  /** The directory in which the workspace's commands run. */
  directory: string;
  /** How its tasks start, if the gateway takes tasks. */
  taskTemplate?: TaskTemplate | undefined;
}

/** The `source` of a workspace's gateway runs. All gateways use the same one, so a new one finds leftover runs. */
export function gatewaySourceOf({ key }: Launch): string {
  return `gateway:${hexDigest(key, 12)}`;
}

/** Looks a request's name up among the served workspaces. No request can select or start any other workspace. */
export function chooseWorkspace(served: ServedWorkspace[], wanted: string | undefined): ServedWorkspace {
  const isWanted = ({ launch, aliases, directory }: ServedWorkspace): boolean =>
    wanted === undefined || [launch.name, directory, ...aliases].some((name) => tidy(name) === tidy(wanted));
  const [first, second] = served.filter(isWanted);
  if (first && (!second || wanted === undefined)) return first;
  const names = served.map(({ launch, aliases }) => JSON.stringify(second ? aliases[0] : launch.name)).join(', ');
  const problem = second ? 'That names more than one workspace' : 'This gateway does not serve that workspace';
  throw invalidRequest(`${problem}. Use one of: ${names}.`, 'workspace');
}

/** The served workspace that a run belongs to. The store also holds the runs of other workspaces. */
export function workspaceOfRun(served: ServedWorkspace[], run: Run): ServedWorkspace | undefined {
  return served.find(({ launch }) => launch.key === run.launch.key);
}

export function requireOwnDirectory({ directory }: ServedWorkspace, cwd: string | undefined): void {
  if (cwd === undefined || path.posix.resolve(directory, cwd) === path.posix.resolve(directory)) return;
  throw invalidRequest(
    `Commands run in ${directory}, and cwd cannot change that. Start the gateway with --workdir.`,
    'cwd',
  );
}

function tidy(name: string): string {
  return name.normalize().replace(/(?<=.)\/$/, '');
}
