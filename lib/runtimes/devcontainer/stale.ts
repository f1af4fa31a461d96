import type { Container, Engine } from '../../engines/engine.ts';
import { assumesYes, canAsk, confirm, note, warn } from '../../system/dialog.ts';
import { lossesText } from '../../workspace/workspace.ts';
import { lossesOf } from './losses.ts';
import { changesSince, type ContainerOrigin, storeOrigin } from './origin.ts';
import { type Project, projectName } from './project.ts';

/** Says what has changed since the container was made. True if the user wants a rebuild; `--yes` is not enough. */
export async function offerRebuild(
  engine: Engine,
  project: Project,
  container: Container,
  origin: ContainerOrigin,
): Promise<boolean> {
  const { changed, digest } = changesSince(origin, project);
  const fact = `Changed since the container of ${projectName(project)} was made: ${changed.join(', ')}.`;
  if (!assumesYes() && origin.declined !== digest && canAsk() && !(await engine.isInUse(container.id))) {
    note(`${fact}\n${lossesText(await lossesOf(engine, container))}`);
    if (await confirm('Rebuild it now?')) return true;
    storeOrigin(engine, project, container.id, { ...origin, declined: digest });
    note('The old container is used until you run `codex-devpod rebuild`.');
    return false;
  }
  warn(`${fact} The old container is used until you run \`codex-devpod rebuild\`.`);
  return false;
}
