import type { Container, Engine } from '../../engines/engine.ts';
import { LABELS } from '../../engines/labels.ts';
import { findCheckout } from '../../git/checkout.ts';
import { provideOwnGit } from '../../git/provide.ts';
import { runScript } from '../../link/link.ts';
import type { ContainerSettings } from '../../settings/table.ts';
import { forbidReuse } from '../../system/caller.ts';
import { announce, note, warn } from '../../system/dialog.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import { type GitMode, gitPowers, isOwnGitMount } from '../../workspace/git-mounts.ts';
import { remember } from '../../workspace/memory.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { notRunning, requireContainer } from '../container/target.ts';
import { approve } from '../devcontainer/approval.ts';
import { tidyPlaceholders } from '../upgrade.ts';
import { agreeOnContainer } from './consent.ts';
import { findManaged, labelsFor } from './container.ts';
import { imageOf, variantOf } from './image-names.ts';
import { provideImage } from './image.ts';
import { lastingSettings } from './isolation.ts';
import {
  howToEnd,
  type LeasedContainer,
  leaseHolders,
  refuseIfLeased,
  takeLease,
  withContainerLock,
} from './leases.ts';
import type { ManagedProject } from './project.ts';
import { AWAIT_START, containerSpec, projectMounts } from './spec.ts';
import { needsAccessList, openToContainer } from './user.ts';

const START_LIMIT_MS = 90_000;
const DESKTOP_HINT =
  "Codex's sandbox counts the display and sound as network. To open them to every command, add: -- -c sandbox_workspace_write.network_access=true";

/** Gives the project a running container with the wanted settings. A container in use is never replaced. */
export function startManaged(
  engine: Engine,
  project: ManagedProject,
  { given, git, isRebuild }: { given: ContainerSettings | undefined; git: GitMode; isRebuild?: boolean },
  options: OpenOptions,
): Promise<LeasedContainer> {
  return withContainerLock(project, async () => {
    const settings = await agreeOnContainer(engine, project, given);
    const checkout = findCheckout(project.folder);
    await approve(project, options, 'start', () => ({
      variables: [],
      powers: checkout ? gitPowers(checkout, git) : [],
    }));
    if (isRebuild) refuseIfLeased(project);
    const container = await provideContainer(engine, project, { settings, git, isRebuild });
    remember(project.key, { container: lastingSettings(project.key, given), managedFolder: project.folder });
    return { container, release: takeLease(project) };
  });
}

async function provideContainer(
  engine: Engine,
  project: ManagedProject,
  { settings, git, isRebuild }: { settings: ContainerSettings; git: GitMode; isRebuild?: boolean },
): Promise<Container> {
  const { name } = project;
  const existing = await findManaged(engine, project);
  if (existing?.state === 'paused') throw notRunning(engine, existing, name);
  const holders = existing?.state === 'running' ? leaseHolders(project) : [];
  if (existing && holders.length > 0) {
    if (existing.labels[LABELS.settings] !== labelsFor(project, settings, git)[LABELS.settings])
      throw inUse(name, holders);
    const wanted = labelsFor(project, settings, git, await engine.imageId(imageOf(settings)));
    if (existing.labels[LABELS.makeup] !== wanted[LABELS.makeup]) {
      forbidReuse();
      announce(
        `The container of ${name} is out of date. It is made anew at the first start when nothing else uses it.`,
      );
    }
    return existing;
  }

  const labels = labelsFor(project, settings, git, await provideImage(engine, settings));
  const isCurrent = Object.entries(labels).every(([label, value]) => existing?.labels[label] === value);
  if (existing?.state === 'running' && isCurrent && !isRebuild) return existing;
  // A stopped container is made anew too: all that it kept is in its mounts, and the mounts for git may have changed.
  const spec = containerSpec(project, settings, labels, git);
  note(`${existing?.state === 'running' ? 'Replacing' : 'Starting'} the container of ${name}`);
  if (existing) await engine.remove(existing.id);
  const checkout = findCheckout(project.folder);
  if (checkout) await tidyPlaceholders(checkout);
  if (checkout && spec.mounts.some(isOwnGitMount)) await provideOwnGit(checkout);
  if (needsAccessList(project.folder)) {
    const writable = projectMounts(project, git).filter((bind) => !bind.isReadOnly && !isOwnGitMount(bind));
    await openToContainer(writable.map(({ source }) => source));
  }
  let id: string | undefined;
  try {
    id = await engine.create(spec);
    await engine.start(id);
    await awaitStart(engine, id, name);
    if (variantOf(settings) === 'desktop') announce(DESKTOP_HINT);
    return await requireContainer(engine, id);
  } catch (cause) {
    if (id) await engine.remove(id);
    if (cause instanceof Failure && ['usage', 'unsupported'].includes(cause.code)) throw cause;
    throw new Failure('start-failed', `Cannot start the container of ${name}. ${messageOf(cause)}`, {
      fix: "Check the container's options. Its image needs /bin/sh, and its engine must see this machine's files.",
      cause,
    });
  }
}

export async function awaitStart(engine: Engine, id: string, name: string): Promise<void> {
  const link = engine.link(id, undefined);
  const { status, stdout, stderr } = await runScript(link, { text: AWAIT_START }, START_LIMIT_MS).finally(() =>
    link.close(),
  );
  if (status === 0) return;
  const said = `${stdout}${stderr}`.trim();
  if ((await engine.inspect(id))?.state !== 'running') throw new Error(`It ended at once. ${said}`);
  warn(`The start-up program in the image of ${name} failed with status ${status}.\n${said}`);
}

function inUse(name: string, holders: number[]): Failure {
  return new Failure('in-use', `The container of ${name} is in use, and has other settings than you asked for.`, {
    fix: `${howToEnd(holders)}. Or leave out the options that differ.`,
  });
}
