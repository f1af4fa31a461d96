import type { Engine } from '../../engines/engine.ts';
import { inMainCheckout } from '../../git/linked-worktree.ts';
import type { ContainerSettings } from '../../settings/table.ts';
import { assumesYes, canAsk, choose, note } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { recall, remember, type WorkspaceMemory } from '../../workspace/memory.ts';
import { imageOf, variantOf } from './image-names.ts';
import { type ManagedProject, managedProject, privateFolderIn } from './project.ts';
import { mergeSettings } from './settings.ts';
import { needsAccessList } from './user.ts';

const NETWORKS: Partial<Record<string, string>> = { none: 'no network', gate: 'only the network that you allow' };

/** Asks once for a project and all its worktrees. Gives the settings that the container is to have. */
export async function agreeOnContainer(
  engine: Engine,
  project: ManagedProject,
  given: ContainerSettings | undefined,
): Promise<ContainerSettings> {
  refusePrivateFolder(project);
  const own = recall(project.key);
  if (own.container) return mergeSettings(own.container, given);
  const mainKey = managedProject(inMainCheckout(project.folder) ?? project.folder).key;
  const { container, sandboxFallback, acceptsGate } = recall(mainKey);
  const settings = mergeSettings(container, given);
  const answer: WorkspaceMemory = { container: container ?? {}, sandboxFallback, acceptsGate };
  if (!container && !assumesYes()) {
    await ask(engine, project, settings);
    if (offersGate(engine, settings)) answer.acceptsGate = true;
    else answer.sandboxFallback ??= 'danger-full-access';
  }
  remember(mainKey, answer);
  remember(project.key, answer);
  return settings;
}

function offersGate({ networks }: Engine, { network = 'gate' }: ContainerSettings): boolean {
  return networks !== undefined && network === 'gate';
}

function refusePrivateFolder({ folder }: ManagedProject): void {
  const exposed = privateFolderIn(folder);
  if (exposed === undefined) return;
  throw new Failure(
    'no-devcontainer',
    `There is no devcontainer.json in ${folder} or a folder above it. A container for that folder could read and change ${exposed}, and so your logins, keys and settings.`,
    { fix: "Go to a project's folder, or name a workspace: a folder, docker:CONTAINER, devpod:NAME or ssh://HOST." },
  );
}

async function ask(engine: Engine, { folder, name }: ManagedProject, settings: ContainerSettings): Promise<void> {
  const decline = (problem: string, fix: string): Failure =>
    new Failure('no-devcontainer', `There is no devcontainer.json in ${folder} or a folder above it${problem}.`, {
      fix: `${fix}, or add .devcontainer/devcontainer.json, such as {"image": "debian"}.`,
    });
  if (!canAsk()) throw decline('', 'Add --yes to work in a container that codex-devpod manages');
  const image = imageOf(settings);
  const getting = variantOf(settings) ? ', which is built first, in a few minutes' : ', which is pulled first';
  const facts = [
    `It runs ${image}${(await engine.imageId(image)) ? '' : getting}.`,
    `It can change ${folder}, and sees none of your other files. Your login stays on this machine.`,
    `It runs without root, and has ${NETWORKS[settings.network ?? ''] ?? 'the network (--network gate or none limits that)'}.`,
    `Codex's own sandbox runs inside it. Where this machine does not allow that, ${offersGate(engine, settings) ? 'the container and its network gate are' : 'the container alone is'} the boundary.`,
    ...(needsAccessList(folder) ? ["As you are root, an access list opens the project's files to its user."] : []),
  ];
  note(`${name} has no devcontainer, so it can have a container that codex-devpod manages.\n  ${facts.join('\n  ')}`);
  const answer = await choose(`Work on ${name} in that container? (remembered, also for its worktrees)`, [
    { value: 'yes', label: 'Yes' },
    { value: 'no', label: 'No' },
  ]);
  if (answer === 'no') throw decline(', and you declined a managed container', 'Name another workspace');
}
