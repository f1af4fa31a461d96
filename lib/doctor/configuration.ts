import { ENGINES } from '../engines/engines.ts';
import { findContainer } from '../runtimes/devcontainer/find-container.ts';
import { changesSince, originOf } from '../runtimes/devcontainer/origin.ts';
import { loadProject } from '../runtimes/devcontainer/project.ts';
import { unusedProperties } from '../runtimes/devcontainer/unused-properties.ts';
import { shown } from '../system/printable.ts';
import { type Finding, ok, warning } from './report.ts';

/** Says what of a `devcontainer.json` has no effect, and what the container has not taken up yet. */
export async function checkConfiguration(folder: string, file: string, runtime: 'docker' | 'podman'): Promise<Finding> {
  const [project, engine] = [loadProject(folder, file), ENGINES[runtime]()];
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
