import { engineOutput } from '../../engines/engine-command.ts';
import { COMPOSE_PROJECT, type Container, type Engine, isAnonymous, mountsOf } from '../../engines/engine.ts';
import { isWithin } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import { firstFew } from '../../system/wording.ts';

const MOST_NAMED = 12;
/** Temporary files, and files that we, Codex or the Dev Containers tools put in a new container too. */
const REPLACEABLE =
  /^\/(run|dev|var\/devcontainer)(\/|$)|^\/tmp\/\.?codex|\/\.?codex-devpod|\/\.devcontainer(\/|$)|^\/etc\/(profile|environment)$|\/docker-init$|^\/etc\/(ssl|pki)\/.*(ca-certificates\.crt|bundle\.(crt|pem)|cert\.pem)$/;
const KEEP_ALIVE = /^(\S*\/)?(sleep |docker-init|catatonit)|echo Container started|^ps /;
/** A session's own programs: Codex, and the pipes that carry its link. */
const OF_SESSION = /read -r script|\/\.?codex-devpod[./-]|^(cat|tee|wc -c)( \/proc\/\S+)?$/;

/** What a devcontainer has that a new one will not, a line for each kind. */
export async function lossesOf(engine: Engine, container: Container): Promise<string[]> {
  const ofServices = 'Files outside the volumes of any other service whose definition has changed';
  return [...(await heldIn(engine, container)), ...(container.labels[COMPOSE_PROJECT] ? [ofServices] : [])];
}

/** What goes with one container when it is removed, a line for each kind. */
export async function heldIn(engine: Engine, container: Container): Promise<string[]> {
  const [files, { Mounts }, programs] = await Promise.all([
    changedFiles(engine, container),
    engine.report(container.id),
    container.state === 'running' ? runningPrograms(engine, container) : [],
  ]);
  const unnamed = (Mounts ?? []).flatMap(({ Name = '', Destination }) => (isAnonymous(Name) ? Destination : []));
  return [
    ...listed('Files written outside the project and its volumes', files),
    ...listed('The contents of volumes that have no name', unnamed),
    ...listed('Running programs', programs),
  ];
}

/** The files that the container has written, by folder, with a count where a folder has several. */
async function changedFiles(engine: Engine, container: Container): Promise<string[]> {
  const output = await engineOutput(engine.name, ['diff', container.id]).catch(() => undefined);
  if (output === undefined) return ['any, since the engine cannot list them'];
  const paths = output.split('\n').flatMap((line) => /^[AC] (.*)/.exec(line)?.[1] ?? []);
  const parents = new Set(paths.map((file) => file.slice(0, file.lastIndexOf('/'))));
  const mounts = mountsOf(container);
  const isMountPoint = (file: string): boolean => mounts.some(({ target }) => isWithin(file, target));
  const groups = new Map<string, string[]>();
  for (const file of paths.filter((one) => !parents.has(one) && !REPLACEABLE.test(one) && !isMountPoint(one)).sort()) {
    const group = file.split('/', file.startsWith('/home/') ? 4 : 3).join('/');
    if (groups.has(group)) groups.get(group)?.push(file);
    else groups.set(group, [file]);
  }
  // A person's own work is likeliest to be in a home.
  const isHome = (folder: string): number => Number(/^\/(home|root)\b/.test(folder));
  return [...groups]
    .sort(([a], [b]) => isHome(b) - isHome(a))
    .map(([folder, files]) => (files.length === 1 ? (files[0] ?? '') : `${folder} (${files.length} files)`));
}

async function runningPrograms(engine: Engine, { id }: Container): Promise<string[]> {
  const output = await engine.processTable(id).catch(() => '');
  const commands = output.split('\n').flatMap((line) => /^\s*\d+\s+(.*\S)/.exec(line)?.[1] ?? []);
  const theirs = commands.filter((command) => !KEEP_ALIVE.test(command) && !OF_SESSION.test(command));
  return [...new Set(theirs.map((command) => command.slice(0, 60)))];
}

function listed(kind: string, items: string[]): string[] {
  return items.length > 0 ? [`${kind}: ${firstFew(items.map(shown), MOST_NAMED).join(', ')}`] : [];
}
