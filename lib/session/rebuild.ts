import { releaseIdleSessions } from '../control/connect.ts';
import { listLive, liveText } from '../conversations/live.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { canAsk, confirm, note } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { shown } from '../system/printable.ts';
import { startGitSync } from '../workspace/git-sync.ts';
import { lossesText, type Rebuild, type WorkspaceTarget } from '../workspace/workspace.ts';
import type { SessionSpec } from './spec.ts';
import { openWorkspace, selectTarget } from './workspace.ts';

/** Makes a workspace's container again, once the user has agreed to what will be lost. */
export async function rebuildWorkspace(spec: SessionSpec, cleanup: Cleanup): Promise<WorkspaceTarget> {
  const target = await selectTarget(spec);
  refuseIfOpen(target);
  await releaseIdleSessions({ workspace: target.key });
  const rebuild = await planOf(target);
  // A configured `yes` answers the questions of a start. It must not throw files away.
  if (rebuild.losses.length > 0) await agree(target.name, rebuild.losses, spec.typed?.yes ?? false);
  // The guard looks before and after an open, so the new container's set-up runs inside one.
  const open: WorkspaceTarget['open'] = (options) => rebuild.run(options).then(() => target.open(options));
  const workspace = await openWorkspace({ ...target, open }, cleanup);
  await startGitSync(() => workspace)?.close();
  return target;
}

function planOf(target: WorkspaceTarget): Promise<Rebuild> {
  if (target.planRebuild) return target.planRebuild();
  throw new Failure('unsupported', `${target.name} is not made from a configuration, so it cannot be rebuilt.`, {
    fix: "Name a project's folder or a DevPod workspace with --workspace.",
  });
}

/** A container on another machine cannot be asked who uses it. */
function refuseIfOpen({ key, name }: WorkspaceTarget): void {
  const live = listLive().find(({ workspace }) => workspace === key);
  if (!live) return;
  throw new Failure('in-use', `A conversation is open in ${name}: ${shown(liveText(live))}.`, {
    fix: 'Close it and let its turn end, or end it with `codex-devpod stop`. Then try again.',
  });
}

async function agree(name: string, losses: string[], yes: boolean): Promise<void> {
  note(lossesText(losses));
  if (yes || (canAsk() && (await confirm(`Rebuild ${name}?`)))) return;
  throw new Failure('not-approved', `${name} was not rebuilt.`, {
    fix: 'Save what you need. Then run `codex-devpod rebuild --yes`.',
  });
}
