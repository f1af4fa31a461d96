import type { Container, Engine } from '../../engines/engine.ts';
import { assumesYes, canAsk, confirm, note, warn } from '../../system/dialog.ts';
import { lossesText } from '../../workspace/workspace.ts';
import { isInUse } from './container-report.ts';
import { lossesOf } from './losses.ts';
import { type Origin, storeOrigin } from './origin.ts';
import { type Project, projectName } from './project.ts';

interface Stale {
  engine: Engine;
  project: Project;
  container: Container;
  origin: Origin;
  changed: string[];
  digest: string;
}

/** Says what has changed since the container was made. True if the user wants it rebuilt now, which `--yes` never implies. */
export async function offerRebuild(stale: Stale): Promise<boolean> {
  const { engine, project, container, origin, changed, digest } = stale;
  const fact = `Changed since the container of ${projectName(project)} was made: ${changed.join(', ')}.`;
  if (!assumesYes() && origin.declined !== digest && canAsk() && !(await isInUse(engine, container.id))) {
    note(`${fact}\n${lossesText(await lossesOf(engine, container))}`);
    if (await confirm('Rebuild it now?')) return true;
    storeOrigin(engine, project, container.id, { ...origin, declined: digest });
    note('The old container is used until you run `codex-devpod rebuild`.');
    return false;
  }
  warn(`${fact} The old container is used until you run \`codex-devpod rebuild\`.`);
  return false;
}
