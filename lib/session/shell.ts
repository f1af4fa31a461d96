import { prepareForwarding } from '../access/forwarding.ts';
import { runScript } from '../link/link.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { startGitSync } from '../workspace/git-sync.ts';
import { guardWorkspace } from '../workspace/planted/guard.ts';
import { gateWorkspace } from './gate.ts';
import { prepareShell, type Shell, type ShellCommand } from './shell-process.ts';
import type { SessionSpec } from './spec.ts';
import { selectTarget } from './workspace.ts';

/** We cannot see where a shell's commands end, so the git exchange and the guard run on a timer. */
const LOOK_EVERY_MS = 500;

/** A session with the guard, git exchange and forwarding, in which the user's shell takes the place of Codex. */
export async function openShellSession(spec: SessionSpec, command: ShellCommand, cleanup: Cleanup): Promise<Shell> {
  const guard = guardWorkspace(await selectTarget(spec), cleanup);
  const forwarding = await prepareForwarding(guard.target, spec.settings, cleanup);
  const workspace = await gateWorkspace(forwarding.target, spec.settings, cleanup).target.open({ mayStart: true });
  cleanup.add(() => workspace.link.close());
  const git = startGitSync(() => workspace);
  cleanup.add(() => git?.close());
  const exchanged = git?.catchUp();
  const look = (): void => void Promise.resolve(git?.catchUp()).then(() => guard.afterCommand());
  const looks = setInterval(look, LOOK_EVERY_MS).unref();
  cleanup.add(() => clearInterval(looks));
  const shell = await prepareShell(workspace, command, cleanup);
  await forwarding.serve({
    workspace: () => workspace,
    folder: () => shell.folder,
    onReconnect: () => undefined,
    run: (script) => runScript(workspace.link, script),
  });
  // No servers are offered, since the user starts them here, and a notice would garble the command's screen.
  await forwarding.ports.open(caller().user);
  await exchanged;
  return shell;
}
