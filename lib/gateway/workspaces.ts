import path from 'node:path';
import type { Launch } from '../runs/run.ts';
import { hexDigest } from '../system/digest.ts';
import { badRequest } from './refusal.ts';

/** A workspace that the gateway was started with. */
export interface Served {
  launch: Launch;
  /** What else a request may call it: the word on the command line, and its folder on the host. */
  aliases: string[];
  /** Where its commands run. */
  directory: string;
}

/** The same for every gateway of a workspace, so that the next one finds the runs that were left. */
export function sourceOf({ key }: Launch): string {
  return `gateway:${hexDigest(key, 12)}`;
}

/** A name is only ever looked up here. It never selects or starts a workspace. */
export function chooseWorkspace(served: Served[], wanted: string | undefined): Served {
  const isWanted = ({ launch, aliases, directory }: Served): boolean =>
    wanted === undefined || [launch.name, directory, ...aliases].some((name) => tidy(name) === tidy(wanted));
  const [first, second] = served.filter(isWanted);
  if (first && (!second || wanted === undefined)) return first;
  const names = served.map(({ launch, aliases }) => JSON.stringify(second ? aliases[0] : launch.name)).join(', ');
  const problem = second ? 'That names more than one workspace' : 'This gateway does not serve that workspace';
  throw badRequest(`${problem}. Use one of: ${names}.`, 'workspace');
}

export function requireOwnDirectory({ directory }: Served, cwd: string | undefined): void {
  if (cwd === undefined || path.posix.resolve(directory, cwd) === path.posix.resolve(directory)) return;
  throw badRequest(
    `Commands run in ${directory}, and cwd cannot change that. Start the gateway with --workdir.`,
    'cwd',
  );
}

function tidy(name: string): string {
  return name.normalize().replace(/(?<=.)\/$/, '');
}
