import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import type { Container, Engine } from '../../../engines/engine.ts';
import { volumeLink } from '../../../engines/volumes.ts';
import type { CopySite } from '../../../git/copy/source.ts';
import { SEED_TARGET } from '../../../git/own-git.ts';
import { type Link, runScript } from '../../../link/link.ts';
import { note } from '../../../system/dialog.ts';
import { Failure } from '../../../system/errors.ts';
import { isWithin, realPath, statePath } from '../../../system/paths.ts';
import { shown } from '../../../system/printable.ts';
import { quoteCommand } from '../../../system/quote.ts';
import { workspaceStateFolder } from '../../../workspace/memory.ts';
import type { OpenOptions } from '../../../workspace/workspace.ts';
import { loadProject } from '../../devcontainer/project.ts';
import { type CopyJob, fillCopy } from '../machine.ts';
import type { Created, EngineSite } from './created.ts';
import { sharedMounts, storeVolumes } from './mounts.ts';
import { recipeOf } from './recipe.ts';

/** Makes a task's containers, and starts none. */
export async function createContainers(site: EngineSite, job: CopyJob, options: OpenOptions): Promise<Created> {
  const { config } = job.request;
  if (config === undefined) return (await import('./managed.ts')).createManaged(site, job);
  const project = loadProject(job.folder, config);
  const recipe = await recipeOf(site.engine, project, job.source.start.work, options);
  const create =
    recipe.args[0] === 'run'
      ? (await import('./single.ts')).createSingle
      : (await import('./compose.ts')).createCompose;
  const created = await create(site, job, project, recipe);
  if (created.dropped.length > 0)
    note(
      `A task mounts nothing of the host, so it goes without ${[...new Set(created.dropped)].map(shown).join(', ')}.`,
    );
  for (const [id, links] of created.links) if (links.length > 0) await plantLinks(site.engine, job, id, links);
  return created;
}

/** What the engine really mounted must be ours, whatever the configuration's options meant to it. */
export function refuseHostMounts(stack: Container[]): void {
  const bind = stack
    .flatMap(({ binds }) => binds)
    .find(({ source, isReadOnly }) => !isReadOnly || !isWithin(realPath(statePath()), realPath(source)));
  if (!bind) return;
  throw new Failure('wrong-files', `The task's container would mount ${shown(bind.source)}, and may mount nothing.`, {
    fix: 'Write that mount as an entry of "mounts" in devcontainer.json, which tasks leave out.',
  });
}

/** The objects that a place's tasks share. Only a container that runs none of a task's files writes there. */
export function storeOf({ engine, isLocal }: EngineSite, job: CopyJob, image: string): NonNullable<CopySite['store']> {
  const writer = volumeLink(engine, {
    image,
    user: '0',
    volumes: storeVolumes(job, isLocal),
    serves: job.source.id,
  });
  return { folder: SEED_TARGET, writer, id: `${engine.name} ${engine.address}` };
}

/** Gives the new volumes to the container's user, and puts the repository in them. */
export async function fillVolumes(
  site: EngineSite,
  job: CopyJob,
  { id, top, volumes, needsFilesFirst }: Created,
  { image, user }: { image: string; user: string },
): Promise<void> {
  const { engine, isLocal } = site;
  const mounted = [...volumes, ...sharedMounts(job, isLocal).volumes];
  const linkAs = (name: string): Link =>
    needsFilesFirst
      ? volumeLink(engine, { image, user: name, volumes: mounted, serves: job.source.id })
      : engine.link(id, name);
  if (!/^(root|0)(:|$)/.test(user)) {
    const folders = volumes
      .filter(({ startsEmpty, isReadOnly }) => startsEmpty && !isReadOnly)
      .map(({ target }) => target);
    // The engine has made a folder of root's for each mount that lies in the copy.
    const text = `case $user in *:*) ;; *) user=$user:$(id -g "$user" 2>/dev/null || echo 0) ;; esac
      ${quoteCommand(['find', ...folders])} -type d -exec chown "$user" {} +`;
    const root = linkAs('0');
    await runScript(root, { text, variables: { user } }).finally(() => root.close());
  }
  const link = linkAs(user);
  await fillCopy(job, { link, top, store: storeOf(site, job, image) }).finally(() => link.close());
}

async function plantLinks(
  engine: Engine,
  job: CopyJob,
  id: string,
  links: { at: string; to: string }[],
): Promise<void> {
  const cwd = path.join(workspaceStateFolder(job.key), 'links');
  // A mount within another part of the repository would be made through that part's link.
  const outermost = links.filter(({ at }) => !links.some((other) => other.at !== at && isWithin(other.at, at)));
  rmSync(cwd, { recursive: true, force: true });
  for (const { at, to } of outermost) {
    mkdirSync(path.join(cwd, at, '..'), { recursive: true });
    symlinkSync(to, path.join(cwd, at));
  }
  const { create } = await import('tar');
  await create(
    { cwd, file: `${cwd}.tar`, portable: true },
    outermost.map(({ at }) => `.${at}`),
  );
  await engine.unpack?.(id, `${cwd}.tar`);
}
