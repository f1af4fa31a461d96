import path from 'node:path';
import { COMPOSE_PROJECT, COMPOSE_SERVICE, type Container, type Engine } from '../../engines/engine.ts';
import { findLinkedWorktree, generationOf } from '../../git/linked-worktree.ts';
import { hexDigest } from '../../system/digest.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import { texts } from './compose-files.ts';
import { mergedModel } from './compose-needs.ts';
import { composeSetting, projectSources } from './layout.ts';
import { madeFile, readMade } from './made.ts';
import type { Project } from './project.ts';
import { substitute } from './variables.ts';

/**
 * The Compose project name to insist on, if any. The usual name comes from the folder's base name,
 * so for a second folder of that name the Dev Containers CLI would hand us the first one's container.
 */
export async function composeProjectName(
  engine: Engine,
  project: Project,
  existing: Container | undefined,
  localEnv: Record<string, string>,
): Promise<string | undefined> {
  if (existing) return existing.labels[COMPOSE_PROJECT];
  const base = path
    .basename(project.folder)
    .toLowerCase()
    .replaceAll(/^[^a-z\d]+|[^\w-]/g, '');
  const linked = findLinkedWorktree(project.folder);
  // A closed worktree's volumes are held, and the next worktree in its folder must not get them.
  const generation = linked ? generationOf(linked.admin) : '';
  const ownName = `${base || 'project'}_${hexDigest(project.key + generation, 8)}`;
  // Worktrees may start at the same moment, and must not share volumes with a stack that is down.
  if (linked) return ownName;
  // After `down`, the project must find its volumes again.
  if (readMade(madeFile(engine, workspaceStateFolder(project.key))).composeProject === ownName) return ownName;
  const others = await engine.list(`${COMPOSE_SERVICE}=${project.config.service}`);
  if (others.length === 0) return undefined;
  const config = substitute(project.config, projectSources(project, localEnv));
  const model = await mergedModel({ ...project, config }, localEnv, engine.name);
  const chosen = composeSetting(project, 'COMPOSE_PROJECT_NAME')
    ?.toLowerCase()
    .replaceAll(/[^\w-]/g, '');
  const usual = [...texts([chosen, model?.name]), base, `${base}_devcontainer`];
  return others.some(({ labels }) => usual.includes(labels[COMPOSE_PROJECT] ?? '')) ? ownName : undefined;
}
