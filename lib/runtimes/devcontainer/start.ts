import { existsSync, rmSync } from 'node:fs';
import { type Container, type Engine, mountsOf } from '../../engines/engine.ts';
import { nameWords } from '../../engines/spec.ts';
import { type Checkout, findCheckout } from '../../git/checkout.ts';
import { provideOwnGit } from '../../git/provide.ts';
import { note, warn } from '../../system/dialog.ts';
import { hexDigest } from '../../system/digest.ts';
import { writeAtomically } from '../../system/files.ts';
import { gitExposures, type GitMode, gitPowers, isOwnGitMount, refuseExposure } from '../../workspace/git-mounts.ts';
import { startGitSync } from '../../workspace/git-sync.ts';
import type { OpenOptions, WorkspaceRequest } from '../../workspace/workspace.ts';
import { notRunning, requireContainer } from '../container/target.ts';
import { tidyPlaceholders } from '../upgrade.ts';
import { planMounts } from './added-mounts.ts';
import { approve } from './approval.ts';
import { attachWith, type ExecSettings, resolveExecSettings } from './attach.ts';
import { type CliCall, runCli, startLogFile } from './cli.ts';
import { dockerfileOf, hasFeatures, hasLifecycle } from './config.ts';
import { findContainer } from './find-container.ts';
import { mayGetGate } from './gate-choice.ts';
import { approveOpenSetUp, composeFileForGate, openForSetUp, sealedSite } from './gate.ts';
import { mentionSharedGit, reasonToReplace, SHARED_GIT_LABEL } from './git-mode.ts';
import { composeFiles } from './layout.ts';
import { runLifecycle, type StopFollowing } from './lifecycle.ts';
import { madeByUs, recorderOfNew, recordMade } from './made.ts';
import { currentOrigin, storeOrigin } from './origin.ts';
import { lockfileOf, type Project, projectName } from './project.ts';
import { realMountPowers, stackOf } from './real-mounts.ts';
import { mayReplace, refuseIfInUse, removeUnsaved, saveAndRemove } from './replace.ts';
import { approveDevcontainerStart } from './start-approval.ts';
import { withStartLock } from './start-lock.ts';

interface Start {
  engine: Engine;
  project: Project;
  request: WorkspaceRequest;
  options: OpenOptions;
  /** The user has agreed to lose what the container holds. */
  isRebuild?: boolean;
}

export interface Started {
  container: Container;
  /** Set if the start has run the life cycle commands, which need the settings too. */
  lifecycle?: { settings: ExecSettings; stopFollowing: StopFollowing | undefined };
}

/** Creates, restarts or replaces the project's container, and returns it once `waitFor` allows. */
export function startContainer(start: Start, unfinishedMark: string): Promise<Started> {
  const { engine, project, request } = start;
  const name = projectName(project);
  const startLocked = async (): Promise<Started> => {
    const found = await findContainer(engine, project);
    if (found?.state === 'paused') throw notRunning(engine, found, name);
    if (found && start.isRebuild) {
      const git = request.git ?? (found.labels[SHARED_GIT_LABEL] ? 'shared' : 'own');
      return bringUp({ ...start, request: { ...request, git } }, { replaced: found }, unfinishedMark);
    }
    const reason = found && reasonToReplace(found, project.folder, request.git);
    if (found && reason && (await mayReplace(engine, found, { name, reason, isRequired: request.git !== undefined })))
      return bringUp(start, { replaced: found }, unfinishedMark);
    if (found && existsSync(unfinishedMark)) {
      warn(`The last start of ${name} was cut short. If its set-up is incomplete, run \`codex-devpod rebuild\`.`);
    } else if (found?.state === 'running') return { container: found };
    if (found) mentionSharedGit(found, name, request.git);
    return bringUp(start, { existing: found }, unfinishedMark);
  };
  return withStartLock({ key: project.key, name }, startLocked);
}

async function bringUp(
  start: Start,
  { existing, replaced }: { existing?: Container; replaced?: Container },
  unfinishedMark: string,
): Promise<Started> {
  const { engine, project, request, options } = start;
  const name = projectName(project);
  if (!existing && !start.isRebuild) await approveOpenSetUp(project);
  const checkout = findCheckout(project.folder);
  // A container that has no git directory of its own keeps its mounts as they are.
  const mode = existing ? (existing.binds.some(isOwnGitMount) ? 'own' : undefined) : (request.git ?? 'own');
  const powers = [
    ...(checkout && mode ? gitPowers(checkout, mode) : []),
    ...(existing ? realMountPowers(await stackOf(engine, existing), project.folder, checkout) : []),
  ];
  const variables = await approveDevcontainerStart(engine, project, existing, options, { powers });
  if (project.config.dockerComposeFile !== undefined) {
    const { composeProjectName } = await import('./compose-name.ts');
    const composeName = await composeProjectName(engine, project, existing ?? replaced, variables);
    if (composeName) variables.COMPOSE_PROJECT_NAME = composeName;
  }
  // A restart needs the mounts too, since Compose makes again any service that has been removed.
  const mounts = checkout && mode ? await planMounts(engine, { project, checkout, mode }, variables) : undefined;
  // A --name in the project's runArgs comes later, and so wins.
  const runArgs = ['--name', containerName(project), ...(mounts?.runArgs ?? [])];
  const forGate = mayGetGate(project, request, options) ? await composeFileForGate(engine, project, variables) : [];
  const additions = { runArgs, composeFiles: [...(mounts?.composeFiles ?? []), ...forGate] };
  const call = { engine, project, variables, additions, title: `Starting the devcontainer of ${name}` };
  const origin = existing ? undefined : await currentOrigin(project);
  if (replaced) {
    const stack = await stackOf(engine, replaced);
    const affected = checkout ? withRepository(stack, checkout) : [replaced];
    await recordMade(engine, project.key, stack.filter(madeByUs(engine, project.key)));
    if (start.isRebuild) await buildFirst(call, stack);
    await (start.isRebuild ? removeUnsaved : saveAndRemove)(engine, affected, name);
  }
  if (checkout && !existing) await tidyPlaceholders(checkout);
  if (checkout && mounts?.needsOwnGit) await provideOwnGit(checkout);

  const recordNew = await recorderOfNew(engine, project, existing);
  writeAtomically(unfinishedMark, '');
  try {
    const args = ['up', '--skip-post-create', lockfileOption(project), ...identityOf(existing ?? replaced)];
    const { containerId } = await runCli<{ containerId: string }>(call, args);
    const container = await requireContainer(engine, containerId);
    const stack = await stackOf(engine, container);
    await recordNew(stack);
    if (!existing) await openForSetUp(engine, stack);
    if (!existing) await checkNewMounts(start, stack, mode);
    if (origin) storeOrigin(engine, project, container.id, origin);
    if (origin && (project.config.initializeCommand || (await isBuilt(project))))
      note(`The output of the build and start is in ${startLogFile(project)}.`);
    return { container, lifecycle: await runLifecycleCommands(start, container) };
  } catch (error) {
    // Failed lifecycle commands are never run again in the same container, so it would stay half set up.
    const made = existing ? undefined : await findContainer(engine, project);
    if (made)
      await stackOf(engine, made)
        .then(recordNew)
        .finally(() => engine.remove(made.id));
    throw (await import('./collisions.ts')).explainCollision(error, project) ?? error;
  } finally {
    rmSync(unfinishedMark, { force: true });
  }
}

/** The first container, and the others that see a git directory of the checkout. Compose makes those anew. */
function withRepository(stack: Container[], checkout: Checkout): Container[] {
  const seesGit = (one: Container): boolean =>
    one.binds.some(isOwnGitMount) || gitExposures(checkout, mountsOf(one)).length > 0;
  return stack.filter((one, index) => index === 0 || seesGit(one));
}

/** What the engine really mounted must be what was approved, before any command of the project's runs. */
async function checkNewMounts({ engine, project, options }: Start, stack: Container[], mode?: GitMode): Promise<void> {
  const checkout = findCheckout(project.folder);
  try {
    if (checkout && mode === 'own') for (const container of stack) refuseExposure(checkout, mountsOf(container));
    const needs = { variables: [], powers: realMountPowers(stack, project.folder, checkout) };
    await approve({ ...project, name: projectName(project) }, options, 'start', () => needs);
  } catch (error) {
    await Promise.all(stack.map(({ id }) => engine.stop(id)));
    throw error;
  }
}

/** The commands run apart from `up`, so that their git has what the user did while the container was stopped. */
async function runLifecycleCommands(start: Start, container: Container): Promise<Started['lifecycle']> {
  const { engine, project, request, options } = start;
  if (!hasLifecycle(container, project.config)) return undefined;
  const site = await sealedSite({ engine, project, container });
  if (site) await options.onGate?.(site);
  const attachment = { engine, container, request, owner: project };
  const settings = await resolveExecSettings(attachment, options);
  const workspace = await attachWith(attachment, settings);
  await startGitSync(() => workspace)?.close();
  await workspace.link.close();
  return { settings, stopFollowing: await runLifecycle(engine, project, container, settings) };
}

/** Builds before the old container is removed, in case the build fails. Not if initializeCommand has to run first. */
async function buildFirst(call: CliCall, stack: Container[]): Promise<void> {
  const { engine, project } = call;
  const name = projectName(project);
  if (!project.config.initializeCommand && (await isBuilt(project)))
    await runCli({ ...call, title: `Building the image of ${name}` }, ['build', lockfileOption(project)]);
  await refuseIfInUse(engine, stack, name);
}

async function isBuilt(project: Project): Promise<boolean> {
  const { dockerComposeFile, service = '' } = project.config;
  if (hasFeatures(project.config)) return true;
  if (dockerComposeFile === undefined) return !!dockerfileOf(project.config);
  const { readComposeSources, treeOf } = await import('./compose-files.ts');
  const { documents } = readComposeSources(composeFiles(project));
  return documents.some(({ tree }) => treeOf(treeOf(tree.services)[service]).build);
}

/** A name such as `shop-devcontainer-1f0c9a`. Compose names its containers itself. */
function containerName(project: Project): string {
  return [...nameWords(projectName(project), 40), 'devcontainer', hexDigest(project.key, 6)].join('-');
}

/** Left alone, the CLI would write a lockfile into the project, or change the one that is there. */
export function lockfileOption(project: Project): string {
  return existsSync(lockfileOf(project)) ? '--frozen-lockfile' : '--no-lockfile';
}

/** Names the container by its labels as they are, since it may have been made through a symbolic link to the folder. */
function identityOf(container: Container | undefined): string[] {
  return ['devcontainer.local_folder', 'devcontainer.config_file'].flatMap((label) =>
    container?.writtenLabels?.[label] ? ['--id-label', `${label}=${container.writtenLabels[label]}`] : [],
  );
}
