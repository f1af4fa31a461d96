import type { Channel } from '../../control/channel.ts';
import type { Settings } from '../../settings/table.ts';
import { usesService } from '../../settings/uses-service.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { warn } from '../../system/dialog.ts';
import { messageOf } from '../../system/errors.ts';
import { onOwnGitOpened } from '../../workspace/opened.ts';
import type { Workspace, WorkspaceTarget } from '../../workspace/workspace.ts';

export interface GitMethods {
  /** Takes up the container whose record is in this file. */
  keepGitExchanged(file: string): void;
}

/** For a command that opens containers by itself, as `shell` does: the service exchanges their git after it. */
export function handGitToService(settings: Settings, cleanup: Cleanup): void {
  let handing = Promise.resolve();
  cleanup.add(() => handing);
  onOwnGitOpened((target, workspace) => {
    handing = handing
      .then(() => handOff(target, workspace, settings))
      .catch((error: unknown) =>
        warn(`Git in ${target.name} is exchanged only while a command runs: ${messageOf(error)}`),
      );
  });
}

async function handOff(target: WorkspaceTarget, workspace: Workspace, settings: Settings): Promise<void> {
  const { reachService } = await import('../reach.ts');
  const file = usesService(settings) && (await import('./records.ts')).recordContainer(target, workspace);
  if (!file) return;
  const service = (await reachService()) as Channel<unknown> as Channel<GitMethods>;
  await service.peer.keepGitExchanged(file).finally(() => service.close());
}
