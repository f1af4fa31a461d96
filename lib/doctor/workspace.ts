import { runScript } from '../link/link.ts';
import { reportsIn } from '../link/reports.ts';
import { brokenStep, step } from '../provision/remote-steps.ts';
import { type CheckResult, ok, warning } from '../runtimes/checks.ts';
import { selectWorkspace } from '../runtimes/select.ts';
import { requestOf } from '../session/spec.ts';
import type { Settings } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import { fromRaw, shownRaw } from '../system/raw-path.ts';
import { guardWorkspace } from '../workspace/planted/guard.ts';
import { listBatches } from '../workspace/planted/quarantine.ts';
import { canWrite, gitDirectoryOf, liesIn, reachOf } from '../workspace/planted/reach.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import type { Report } from './report.ts';
import inspectScript from '../../remote-scripts/inspect.sh';

/** Selects, opens and checks the workspace. Gives its target if a command ran there. */
export async function checkWorkspace(
  report: Report,
  options: Settings,
  cleanup: Cleanup,
): Promise<WorkspaceTarget | undefined> {
  // Selecting reads and checks the project's devcontainer.json.
  const target = await report.obtain('Project', () => selectWorkspace(requestOf(options)), describeProject);
  if (!target) return void report.skip(['Workspace', 'Link'], 'a project');
  const { runtime, request } = target;
  const { targetChecks = {}, workspaceChecks = {} } = (await runtime.loadChecks?.()) ?? {};
  for (const [name, check] of Object.entries(targetChecks)) await report.check(name, () => check(target));
  const workspace = await report.obtain(
    'Workspace',
    () => guardWorkspace(target, cleanup).target.open({ mayStart: true }),
    () => ok(`running, on the runtime ${request.runtime === 'auto' ? runtime.name : request.runtime}`),
  );
  if (!workspace) return void report.skip(['Link'], 'the workspace');
  cleanup.add(() => workspace.link.close());
  if (!(await report.obtain('Link', () => describeShell(workspace), ok))) return undefined;
  if (target.abilities.isContainer) await report.check('Git', () => checkGit(workspace));
  for (const [name, check] of Object.entries(workspaceChecks)) await report.check(name, () => check(workspace, target));
  return target;
}

function describeProject({ name, request, abilities }: WorkspaceTarget): CheckResult {
  const managed = abilities.takesContainerSettings ? ', in a managed container' : '';
  return ok(`${name}: ${request.config ?? request.workspace}${managed}`);
}

/** Says as whom, where and on what machine a command runs in the workspace. */
async function describeShell({ link, directory }: Workspace): Promise<string> {
  const outcome = await runScript(link, step(inspectScript, { directory: directory ?? '' }));
  const reports = reportsIn(outcome);
  if (reports('no-directory').length > 0) {
    throw new Failure('no-directory', `The workspace's user cannot enter ${directory}.`, {
      fix: 'Name another directory with --workdir, or another user with --user.',
    });
  }
  const [user, folder, machine] = reports('place')[0] ?? [];
  if (user === undefined) throw brokenStep('run a command in the workspace', outcome);
  return `${user} in ${folder}, on ${machine}`;
}

/** Says which git directory a container can write, and what the guard has switched off in its folders. */
function checkGit(workspace: Workspace): CheckResult {
  const reach = reachOf(workspace);
  const real = reach.places.flatMap((place) => gitDirectoryOf(fromRaw(place))).find((git) => canWrite(reach, git));
  const shared = real && `The container has the real git directory, ${shownRaw(real)}, and can change its history.`;
  const kind =
    workspace.ownGit && !workspace.gitLeaks
      ? 'The container has a git directory of its own.'
      : (shared ?? 'The container can write no git directory of the project.');
  const switchedOff = listBatches().flatMap(({ id, items }) =>
    items.filter(({ file }) => liesIn(reach.roots, file)).map(({ summary }) => `Switched off (${id}): ${summary}`),
  );
  const fixes = [
    !workspace.ownGit && shared && 'A container that codex-devpod creates has a git directory of its own by default.',
    switchedOff.length > 0 && 'Run `codex-devpod quarantine`, then restore or discard each.',
  ].filter(Boolean);
  const detail = [kind, ...(switchedOff.length > 0 ? switchedOff : ['Nothing is switched off.'])].join('\n');
  return fixes.length > 0 ? warning(detail, fixes.join(' ')) : ok(detail);
}
