import { existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { writeAtomically } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { warn } from '../../system/terminal.ts';
import { notRunning, requireContainer } from '../engine/container-target.ts';
import type { Container, Engine } from '../engine/engine.ts';
import { workspaceStateFolder } from '../memory.ts';
import type { OpenOptions } from '../workspace.ts';
import { approve } from './approval.ts';
import { runCli } from './cli.ts';
import { findContainer } from './find-container.ts';
import { isRefusedGitWrite, protectGit, WRITE_GIT } from './git-protection.ts';
import { type Project, projectName } from './project.ts';
import { approveStart } from './start-approval.ts';

/** Creates or restarts the project's container, and returns it once its lifecycle commands have ended. */
export function startContainer(
  engine: Engine,
  project: Project,
  options: OpenOptions,
  unfinishedMark: string,
): Promise<Container> {
  const name = projectName(project);
  const startOnce = async (): Promise<Container> => {
    const existing = await findContainer(engine, project);
    if (existing?.state === 'paused') throw notRunning(engine, existing, name);
    if (existing && existsSync(unfinishedMark)) {
      const removal = `${engine.name} rm --force ${existing.id.slice(0, 12)}`;
      warn(`The last start of ${name} was cut short. If its set-up is incomplete, \`${removal}\` starts afresh.`);
    } else if (existing?.state === 'running') return existing;

    const variables = await approveStart(engine, project, existing, options);
    if (project.config.dockerComposeFile !== undefined) {
      const { composeProjectName } = await import('./compose-name.ts');
      const composeName = await composeProjectName(engine, project, existing, variables);
      if (composeName) variables.COMPOSE_PROJECT_NAME = composeName;
    }
    const additions = existing ? undefined : await protectGit(engine, project, variables);
    writeAtomically(unfinishedMark, '');
    try {
      const call = { engine, project, variables, additions, title: `Starting the devcontainer of ${name}` };
      const { containerId } = await runCli<{ containerId: string }>(call, upArguments(project, existing));
      return await requireContainer(engine, containerId);
    } catch (error) {
      // Failed lifecycle commands are never run again in the same container, so it would stay half set up.
      const made = existing ? undefined : await findContainer(engine, project);
      if (made) await engine.remove(made.id);
      if (!additions || !isRefusedGitWrite(error, project)) {
        throw (await import('./collisions.ts')).explainCollision(error, project) ?? error;
      }
    } finally {
      rmSync(unfinishedMark, { force: true });
    }
    await approve({ key: project.key, name }, options, 'start', () => ({ variables: [], powers: [WRITE_GIT] }));
    return startOnce();
  };
  const lock = path.join(workspaceStateFolder(project.key), 'start');
  return withLock(lock, startOnce, { activity: `starting ${name}`, timeoutMs: 2 * 60 * 60_000 });
}

function upArguments({ configFile }: Project, existing: Container | undefined): string[] {
  // Left alone, `up` would write a lockfile into the project, or change the one that is there.
  const hasLockfile = existsSync(configFile.replace(/\.json$/, '-lock.json'));
  // The labels as they are: the container may have been made through a symbolic link to the folder.
  const identity = ['devcontainer.local_folder', 'devcontainer.config_file'].flatMap((label) =>
    existing?.labels[label] ? ['--id-label', `${label}=${existing.labels[label]}`] : [],
  );
  return ['up', hasLockfile ? '--frozen-lockfile' : '--no-lockfile', ...identity];
}
