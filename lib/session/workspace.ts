import path from 'node:path';
import { selectWorkspace } from '../runtimes/select.ts';
import { settingsIn } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { isWithin, workspacePath } from '../system/paths.ts';
import { shown } from '../system/printable.ts';
import { mountedPath } from '../workspace/mounted-path.ts';
import { guardWorkspace } from '../workspace/planted/guard.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import { requestOf, type SessionSpec } from './spec.ts';

/** Chooses a spec's workspace, by looking only. */
export async function selectTarget({ settings, typed = {}, request }: SessionSpec): Promise<WorkspaceTarget> {
  const target = await selectWorkspace(request ?? requestOf(settings));
  // A configured setting is meant for other projects too, but a typed one was meant for this project.
  const unused = settingsIn('Managed container').filter(
    (name) => name !== 'remember' && !['default', 'gate'].includes(String(typed[name] ?? 'default')),
  );
  if (unused.length > 0 && !target.abilities.takesContainerSettings)
    warn(`Not using ${unused.map((name) => `--${name}`).join(', ')}: ${target.name} is not a managed container.`);
  return { ...target, open: (options) => namingUsers(target, target.open(options)) };
}

/** Chooses a spec's workspace, to work in the folder of Codex's `--cd`. That may be a folder of the host. */
export async function selectTargetAt(spec: SessionSpec, folder: string | undefined): Promise<WorkspaceTarget> {
  const request = spec.request ?? requestOf(spec.settings);
  if (folder === undefined) return selectTarget(spec);
  const hasChosen = folder === spec.settings.workspace && path.isAbsolute(folder);
  const target = await selectTarget({ ...spec, request: { ...request, workdir: hasChosen ? undefined : folder } });
  const enter = (workspace: Workspace): Workspace => {
    const { hostFolder, directory } = workspace;
    // Some workspaces, such as DevPod's on another machine, have a copy of the project and report no mount.
    const isCopied = hasChosen && hostFolder && directory && isWithin(hostFolder, folder);
    const matching = isCopied ? workspacePath(directory, path.relative(hostFolder, folder)) : directory;
    return { ...workspace, directory: mountedPath(workspace, folder) ?? matching };
  };
  return { ...target, open: async (options) => enter(await target.open(options)) };
}

/** A runtime sees only that its container is in use. This adds the conversations that use it to such a failure. */
async function namingUsers<Result>({ key }: WorkspaceTarget, work: Promise<Result>): Promise<Result> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof Failure) || error.code !== 'in-use') throw error;
    const { listLive, liveText } = await import('../conversations/live.ts');
    const lines = listLive().flatMap((one) => (one.workspace === key ? `\n  ${shown(liveText(one))}` : []));
    throw new Failure('in-use', error.message + lines.join(''), { fix: error.fix, cause: error });
  }
}

/** Starts a workspace under the guard, for work that needs no Codex and forwards nothing. */
export async function openWorkspace(target: WorkspaceTarget, cleanup: Cleanup): Promise<Workspace> {
  const workspace = await guardWorkspace(target, cleanup).target.open({ mayStart: true });
  cleanup.add(() => workspace.link.close());
  return workspace;
}
