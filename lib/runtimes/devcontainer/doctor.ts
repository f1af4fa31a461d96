import { shown } from '../../system/printable.ts';
import type { WorkspaceTarget } from '../../workspace/workspace.ts';
import { type CheckResult, ok, warning } from '../checks.ts';
import { requestedEngine } from '../container/target.ts';
import { findContainer } from './find-container.ts';
import { changesSince, originOf } from './origin.ts';
import { loadProject } from './project.ts';
import { unusedProperties } from './unused-properties.ts';

export const targetChecks = { Configuration: checkConfiguration };

/** Says what of a `devcontainer.json` has no effect, and what the container has not taken up yet. */
async function checkConfiguration({ request }: WorkspaceTarget): Promise<CheckResult> {
  const [project, engine] = [loadProject(request.workspace ?? '', request.config ?? ''), requestedEngine(request)];
  const container = await findContainer(engine, project);
  const changed = container ? changesSince(await originOf(engine, project, container), project).changed : [];
  const unused = unusedProperties(project.config);
  const lines = [
    ...(changed.length > 0 ? [`Changed since the container was made: ${changed.join(', ')}.`] : []),
    ...unused.map(({ name, reason }) => `${shown(name)} has no effect: ${reason}.`),
  ];
  const fixes = [
    changed.length > 0 && 'Run `codex-devpod rebuild`.',
    unused.some(({ isForEditors }) => !isForEditors) && 'Correct those properties, or keep them for other tools.',
  ].filter(Boolean);
  const detail = lines.join('\n') || 'every property takes effect';
  return fixes.length > 0 ? warning(detail, fixes.join(' ')) : ok(detail);
}
