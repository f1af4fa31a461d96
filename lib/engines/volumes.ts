import { engineLink } from '../link/engine-link.ts';
import type { Link } from '../link/link.ts';
import { findOnPath, start, withCallerDefaults } from '../system/processes.ts';
import { engineOutput } from './engine-command.ts';
import { COMPOSE_PROJECT, COMPOSE_SERVICE, type Engine, HELPER_LABEL } from './engine.ts';
import { type Volume, volumeOption } from './spec.ts';

/** Runs each script in a container of its own, which has these volumes and no network, and ends with its stdin. */
export function volumeLink(
  { name }: Engine,
  { image, user, volumes, serves }: { image: string; user: string; volumes: Volume[]; serves: string },
): Link {
  // A script may start later and for another caller, and must still reach this caller's engine.
  const [program, options] = [findOnPath(name) ?? name, withCallerDefaults({ detached: true })];
  const args = [
    ...['run', '--rm', '--interactive', '--network=none', '--no-healthcheck', '--log-driver=none', '--workdir=/'],
    // Compose's labels are emptied, since a container inherits them from its image and would pass for a service.
    ...[`--user=${user}`, `--label=${COMPOSE_PROJECT}=`, `--label=${COMPOSE_SERVICE}=`],
    `--label=${HELPER_LABEL}=${serves}`,
    ...volumes.map((volume) => `--volume=${volumeOption(volume)}`),
  ];
  return engineLink(([shell = '', ...words]) =>
    Promise.resolve(start(program, [...args, `--entrypoint=${shell}`, image, ...words], options)),
  );
}

/** Removes the volumes or networks whose names begin with `prefix`. */
export async function removeNamed(
  { name: engine }: Engine,
  kind: 'volume' | 'network',
  prefix: string,
  isWanted: (name: string) => boolean = () => true,
): Promise<void> {
  const listing = await engineOutput(engine, [kind, 'ls', '--filter', `name=${prefix}`, '--format', '{{.Name}}']);
  const names = listing.split('\n').filter((name) => name.startsWith(prefix) && isWanted(name));
  if (names.length > 0) await engineOutput(engine, [kind, 'rm', ...names]);
}

/** A Compose project's networks or volumes, but not those with a `name` of their own, which other projects may share. */
export async function listOfProject(
  { name: engine }: Engine,
  kind: 'volume' | 'network',
  project: string,
  options?: { fix: string },
): Promise<string[]> {
  const args = [kind, 'ls', '--filter', `label=${COMPOSE_PROJECT}=${project}`, '--format', '{{.Name}}'];
  return (await engineOutput(engine, args, options)).split('\n').filter((name) => name.startsWith(`${project}_`));
}
