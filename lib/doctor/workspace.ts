import inspectScript from '../../remote-scripts/inspect.sh';
import { runScript } from '../link/link.ts';
import { type Reports, reportsIn } from '../link/reports.ts';
import { brokenStep, step } from '../provision/remote-steps.ts';
import { selectWorkspace } from '../runtimes/select.ts';
import { requestOf } from '../session/session.ts';
import type { Settings } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import { guardWorkspace } from '../workspace/planted/guard.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import { checkConfiguration } from './configuration.ts';
import { checkDevpodConnections, checkDevpodEnvironment, checkGit } from './exposure.ts';
import { ok, type Report } from './report.ts';

/** Gives the workspace if a command ran there. */
export async function checkWorkspace(
  report: Report,
  options: Settings,
  cleanup: Cleanup,
): Promise<WorkspaceTarget | undefined> {
  // Choosing it reads and checks the project's devcontainer.json.
  const target = await report.obtain(
    'Project',
    () => selectWorkspace(requestOf(options)),
    ({ name, request, abilities }) =>
      ok(
        `${name}: ${request.config ?? request.workspace}${abilities.takesContainerSettings ? ', in a managed container' : ''}`,
      ),
  );
  if (!target) return void report.skip(['Workspace', 'Link'], 'a project');
  const { workspace: folder, config, runtime: engine } = target.request;
  if (folder && config && (engine === 'docker' || engine === 'podman'))
    await report.check('Configuration', () => checkConfiguration(folder, config, engine));
  const workspace = await report.obtain(
    'Workspace',
    () => guardWorkspace(target, cleanup).target.open({ mayStart: true }),
    () => ok(`running, on the runtime ${target.request.workspace?.startsWith('ssh:') ? 'ssh' : engine}`),
  );
  if (!workspace) return void report.skip(['Link'], 'the workspace');
  cleanup.add(() => workspace.link.close());
  const seen = await report.obtain(
    'Link',
    () => inspect(workspace),
    (reports) => {
      const [user, directory, machine] = reports('place')[0] ?? [];
      return ok(`${user} in ${directory}, on ${machine}`);
    },
  );
  if (!seen) return undefined;
  if (target.abilities.isContainer) await report.check('Git', () => checkGit(workspace));
  if (engine === 'devpod' || engine === 'devsy') {
    report.add('DevPod connections', checkDevpodConnections(seen));
    await report.check('DevPod variables', () => checkDevpodEnvironment(workspace, target));
  }
  return target;
}

async function inspect({ link, directory }: Workspace): Promise<Reports> {
  const outcome = await runScript(link, step(inspectScript, { directory: directory ?? '' }));
  const reports = reportsIn(outcome);
  if (reports('no-directory').length > 0) {
    throw new Failure('no-directory', `The workspace's user cannot enter ${directory}.`, {
      fix: 'Name another directory with --workdir, or another user with --user.',
    });
  }
  if (reports('place').length === 0) throw brokenStep('run a command in the workspace', outcome);
  return reports;
}
