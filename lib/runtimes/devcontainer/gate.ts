import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Container, Engine } from '../../engines/engine.ts';
import { isAnyInUse } from '../../engines/in-use.ts';
import { forbidReuse } from '../../system/caller.ts';
import { assumesYes, canAsk, confirm, note } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { writeAtomically } from '../../system/files.ts';
import { shown } from '../../system/printable.ts';
import type { GateSite } from '../../workspace/gate-site.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import type { WorkspaceRequest } from '../../workspace/workspace.ts';
import { cannotGate, gateSiteOf, ONLY_DOCKER } from '../gate-site.ts';
import { composeModels } from './added-mounts.ts';
import { configName, forgetGate, gatedConfigs, sealFile } from './gate-choice.ts';
import { madeByUs } from './made.ts';
import { type Project, projectName } from './project.ts';
import { stackOf } from './real-mounts.ts';
import { findObstacle, type Obstacle, RAW_SOCKETS, seal, unseal } from './seal.ts';
import { withStartLock } from './start-lock.ts';

export interface Devcontainer {
  engine: Engine;
  project: Project;
  container: Container;
}

export async function obstacleIn({ engine, project, container }: Devcontainer): Promise<Obstacle | undefined> {
  if (!engine.networks) return { problem: ONLY_DOCKER };
  if (!madeByUs(engine, project.key)(container))
    return { problem: 'another program made its container', isCuredByRebuild: true };
  return findObstacle(engine.networks, await stackOf(engine, container));
}

/** Takes the container and its services off their networks, or throws. The caller holds no start lock. */
export async function closeNetwork(devcontainer: Devcontainer): Promise<GateSite> {
  const { engine, project, container } = devcontainer;
  const { networks } = engine;
  const name = projectName(project);
  const obstacle = await obstacleIn(devcontainer);
  if (obstacle?.isCuredByRebuild)
    throw cannotGate(name, obstacle.problem, 'Make it again with `codex-devpod rebuild --network gate`.');
  if (obstacle || !networks)
    throw cannotGate(name, obstacle?.problem ?? ONLY_DOCKER, 'Change that, or add --network default.');
  if (await withStartLock({ key: project.key, name }, async () => seal(networks, await stackOf(engine, container)))) {
    note(`${name} now reaches the network only through the gate. To undo that, use --network default --remember.`);
  }
  return gateSiteOf(engine, networks, container, () => stackOf(engine, container));
}

/** The site of a container that is sealed already, for the life cycle commands of a restart. */
export async function sealedSite({ engine, container }: Devcontainer): Promise<GateSite | undefined> {
  if (!engine.networks || !existsSync(sealFile(container.id))) return undefined;
  return gateSiteOf(engine, engine.networks, container, () => stackOf(engine, container));
}

/** Gives the container its networks back. Other work in it would get them too, so there must be none. */
export async function openNetwork({ engine, project, container }: Devcontainer): Promise<void> {
  const name = projectName(project);
  const devcontainers = (await stackOf(engine, container)).filter(isDevcontainer);
  if (await isAnyInUse(engine, devcontainers)) {
    throw new Failure('in-use', `${name} is in use behind the network gate, so it cannot have the whole network now.`, {
      fix: 'Let that work end, or use --network gate.',
    });
  }
  await withStartLock({ key: project.key, name }, async () => unseal(engine, await stackOf(engine, container)));
}

/** Unseals the services for a new container's set-up, unless a sealed devcontainer shares them. */
export async function openForSetUp(engine: Engine, stack: Container[]): Promise<void> {
  if (!stack.some((one) => isDevcontainer(one) && existsSync(sealFile(one.id)))) await unseal(engine, stack);
}

function isDevcontainer({ labels }: Container): boolean {
  return 'devcontainer.local_folder' in labels;
}

/** When a gated project runs with `--network default`, this stores that choice or says that it lasts for one run. */
export function settleOpenNetwork(project: Project, { container }: WorkspaceRequest): void {
  if (container?.remember) return forgetGate(project);
  forbidReuse();
  note('Using --network default for this run only. Add --remember to keep that.');
}

/** A new container's set-up has the whole network, so an agent must not get one by writing another configuration. */
export async function approveOpenSetUp(project: Project): Promise<void> {
  if (gatedConfigs(project)?.includes(configName(project)) !== false || assumesYes()) return;
  const problem = `${shown(configName(project))} is new to ${projectName(project)}, and its set-up would have the whole network.`;
  if (canAsk() && (await confirm(`${problem} Go on?`))) return;
  throw new Failure('not-approved', problem, { fix: 'Read that file, and then add --yes.' });
}

/** Gives a Compose file that takes raw sockets from every service, if the project has several. */
export async function composeFileForGate(
  engine: Engine,
  project: Project,
  localEnv: Record<string, string>,
): Promise<string[]> {
  if (project.config.dockerComposeFile === undefined || !engine.networks) return [];
  const { servicesOf, texts } = await import('./compose-files.ts');
  const models = await composeModels(engine, project, localEnv);
  const all = models.flatMap(servicesOf);
  // Compose refuses a list that has an item twice.
  const decided = all.filter(([, service]) =>
    [service.cap_drop, service.cap_add].flatMap(texts).some((name) => RAW_SOCKETS.test(name)),
  );
  const names = [...new Set(all.map(([name]) => name))];
  if (names.length < 2) return [];
  const changed = names.filter((name) => !decided.some(([other]) => other === name));
  const services = Object.fromEntries(changed.map((name) => [name, { cap_drop: ['NET_RAW'] }]));
  const file = path.join(workspaceStateFolder(project.key), 'gate.compose.json');
  writeAtomically(file, JSON.stringify({ version: models[0]?.version, services }));
  return [file];
}
