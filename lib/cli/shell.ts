import { isatty } from 'node:tty';
import { prepareForwarding } from '../access/forwarding.ts';
import { selectWorkspace } from '../runtimes/select.ts';
import { requestOf } from '../session/session.ts';
import { openShellSession } from '../session/shell-process.ts';
import type { Invocation } from '../settings/table.ts';
import { startGitSync } from '../workspace/git-access.ts';
import { guardWorkspace } from '../workspace/planted/guard.ts';
import { withScope } from './signals.ts';

/** We cannot see where a shell's commands end. */
const LOOK_EVERY_MS = 500;

export function run({ options, rest }: Invocation): Promise<number> {
  return withScope(async ({ cleanup, attend }) => {
    const guard = guardWorkspace(await selectWorkspace(requestOf(options)), cleanup);
    const forwarding = await prepareForwarding(guard.target, options, cleanup);
    const workspace = await forwarding.target.open({ mayStart: true });
    cleanup.add(() => workspace.link.close());
    const git = startGitSync(() => workspace);
    cleanup.add(() => git?.close());
    const exchanged = git?.catchUp();
    const look = (): void => void Promise.resolve(git?.catchUp()).then(() => guard.afterCommand());
    const looks = setInterval(look, LOOK_EVERY_MS).unref();
    cleanup.add(() => clearInterval(looks));
    const onTerminal = isatty(0) && isatty(1);
    const session = await openShellSession(workspace, { command: rest, onTerminal }, cleanup);
    await forwarding.serve({
      workspace: () => workspace,
      folder: () => session.folder,
      onReconnect: () => undefined,
    });
    await exchanged;
    if (!onTerminal) return session.runOnPipes();
    // Ctrl-C is the command's, also in a local workspace, where the terminal sends it to us too.
    return attend({ ...(await session.startOnTerminal()), signal: () => undefined });
  });
}
