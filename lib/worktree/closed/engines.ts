import { engineOutput } from '../../engines/engine-command.ts';
import { COMPOSE_PROJECT, type ContainerReport, type Engine, isAnonymous } from '../../engines/engine.ts';
import { DEVCONTAINER_ENGINES } from '../../engines/engines.ts';
import { mountOption } from '../../engines/spec.ts';
import { listOfProject } from '../../engines/volumes.ts';
import { generationOf } from '../../git/linked-worktree.ts';
import { Failure } from '../../system/errors.ts';
import { findOnPath, run } from '../../system/processes.ts';
import { liveConversations } from '../activity.ts';
import { linesOf } from '../commits.ts';
import { containersIn, inEachEngine } from '../containers.ts';
import { successorOf } from './parts.ts';
import { type Closed, type HeldVolume, listClosed, save } from './record.ts';

/** Matches the Compose project names that we give. Only those are sure to belong to one worktree alone. */
const OUR_PROJECT = /_[\da-f]{8}$/;
const LIMIT_MS = 10 * 60_000;
const FIX = 'Correct the cause, then run `codex-devpod clean`.';

/** Removes a closed worktree's containers and networks, and records its volumes, which stay. Gives the failures. */
export function removeContainers(closed: Closed): Promise<Failure[]> {
  return inEachEngine(async (engine) => {
    if (closed.clearedEngines.includes(engine.name)) return;
    const hasSuccessor = successorOf(closed) !== undefined;
    for (const { id, labels } of await containersIn(engine, closed.folder)) {
      const report = programOf(engine.name) ? await engine.report(id) : undefined;
      if (hasSuccessor && report && Date.parse(report.Created) > closed.closedAt) continue;
      if (hasSuccessor && (await liveConversations(closed.folder)).length > 0) {
        throw new Failure('in-use', `A session in ${closed.folder} uses the closed worktree's container.`, {
          fix: 'Leave Codex there.',
        });
      }
      const project = labels[COMPOSE_PROJECT];
      const isWorkspace = !project || labels['devcontainer.local_folder'] !== undefined;
      if (report && isWorkspace) save(closed, { image: { engine: engine.name, id: report.Image } });
      if (project && report) {
        await noteVolumes(closed, engine, project, report);
        // Unlike `engine.remove`, this leaves the anonymous volumes, where a database may keep its data.
        await ask(engine.name, ['rm', '--force', id]);
      } else await engine.remove(id);
    }
    for (const project of closed.projects) await removeNetworks(engine, project);
    save(closed, { clearedEngines: [...closed.clearedEngines, engine.name] });
  });
}

/** Removes the held volumes, except those that a later worktree has taken over. Gives the volumes still to remove. */
export async function removeVolumes(closed: Closed): Promise<HeldVolume[]> {
  const successor = successorOf(closed);
  const isSameProject = successor !== undefined && generationOf(successor.admin) === closed.generation;
  const heldByOthers = listClosed().flatMap(({ id, volumes }) => (id === closed.id ? [] : volumes));
  let left = closed.volumes;
  if (left.length === 0) return [];
  await inEachEngine(async (engine) => {
    const here = left.filter((one) => one.engine === engine.name && one.address === engine.address);
    const existing = here.length > 0 ? linesOf(await ask(engine.name, ['volume', 'ls', '--quiet'])) : [];
    for (const volume of here) {
      const { name, project } = volume;
      const isTakenOver =
        heldByOthers.some((other) => other.name === name) ||
        (!isAnonymous(name) && (isSameProject || (await engine.list(`${COMPOSE_PROJECT}=${project}`)).length > 0));
      if (!isTakenOver && existing.includes(name)) await ask(engine.name, ['volume', 'rm', name]);
      left = left.filter((one) => one !== volume);
    }
  });
  return left;
}

/** Empties a folder as a container's root, who may own files in it. The container gets that folder and no network. */
export async function emptyAsRoot({ image }: Closed, folder: string): Promise<void> {
  const program = image && programOf(image.engine);
  if (!program) return;
  const mount = mountOption({ source: folder, target: '/held' });
  const options = ['--rm', '--pull=never', '--network=none', '--user=0', '--security-opt=label=disable'];
  const command = ['--entrypoint=find', image.id, '/held', '-xdev', '-mindepth', '1', '-delete'];
  await run(program, ['run', ...options, '--mount', mount, ...command], { timeoutMs: LIMIT_MS });
}

async function noteVolumes(
  closed: Closed,
  engine: Engine,
  project: string,
  { Mounts }: ContainerReport,
): Promise<void> {
  const anonymous = (Mounts ?? []).flatMap(({ Name = '' }) => (isAnonymous(Name) ? Name : []));
  const names = [...(await ownNames(engine, 'volume', project)), ...anonymous];
  const added = names
    .filter((name) => !closed.volumes.some((volume) => volume.name === name))
    .map((name) => ({ engine: engine.name, address: engine.address, project, name }));
  save(closed, { volumes: [...closed.volumes, ...added], projects: [...new Set([...closed.projects, project])] });
}

async function removeNetworks(engine: Engine, project: string): Promise<void> {
  if (!programOf(engine.name) || (await engine.list(`${COMPOSE_PROJECT}=${project}`)).length > 0) return;
  const names = await ownNames(engine, 'network', project);
  if (names.length > 0) await ask(engine.name, ['network', 'rm', ...names]);
}

async function ownNames(engine: Engine, kind: 'network' | 'volume', project: string): Promise<string[]> {
  return OUR_PROJECT.test(project) ? listOfProject(engine, kind, project, { fix: FIX }) : [];
}

/** The path of Docker's or Podman's command. Apple's runtime gives none, since it has no Compose. */
function programOf(engine: string): string | undefined {
  return Object.hasOwn(DEVCONTAINER_ENGINES, engine) ? findOnPath(engine) : undefined;
}

function ask(engine: string, args: string[]): Promise<string> {
  return engineOutput(engine, args, { fix: FIX });
}
