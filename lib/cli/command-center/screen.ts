import { realpathSync } from 'node:fs';
import { prepareLaunch } from '../../bridge/bridge.ts';
import { makeFencedFolder } from '../../bridge/host/anchor.ts';
import { startAppServer } from '../../bridge/host/app-server.ts';
import { sortCodexArguments } from '../../codex/arguments.ts';
import { userCodexHome } from '../../codex/home.ts';
import { findHostCodex } from '../../provision/host-codex.ts';
import { TOKEN_VARIABLE } from '../../session/client-launch.ts';
import type { Settings } from '../../settings/table.ts';
import { statePath } from '../../system/paths.ts';
import { startInForeground } from '../../system/tether.ts';
import { TuiNotices } from '../client/tui-notices.ts';
import type { Scope } from '../signals.ts';
import type { Choice } from './answers.ts';
import type { RowFilter } from './rows.ts';
import { serveList } from './server.ts';

/**
 * What the TUI prints when it ends by itself, and does not after a signal: it clears its title and status, and turns
 * off mouse reports, the alternate screen, the keyboard modes of both screens, and paste and focus reports.
 */
const LEAVE_SCREEN = [
  ...[']0;\x07', ']7501;state=clear\x1b\\', '[0m', '[?2026l', '[?1006l', '[?1003l', '[?1002l', '[?1000l'],
  ...['[<1u', '[?1007l', '[?1049l', '[<1u', '[>4;0m', '[?2004l', '[?1004l', '[?25h'],
].map((sequence) => `\x1b${sequence}`);

/** An exit status from here up stands for a signal. */
const SIGNAL_STATUS = 128;

/** The TUI forks a row by opening it first. So we would open the original, while the user expects a copy. */
const WITHOUT_FORK_KEY = '--config=tui.keymap.agents.fork=[]';

/** Shows Codex's Command Center until the user has chosen a row, or has quit. Then it gives the TUI's exit status. */
export async function showList(settings: Settings, fits: RowFilter, scope: Scope): Promise<Choice | number> {
  const { cleanup } = scope;
  const { configArgs, clientArgs } = sortCodexArguments(settings['codex-arg'] ?? []);
  const codexHome = userCodexHome(settings['codex-home']);
  const hostCodex = await findHostCodex(settings.codex);
  const folder = statePath('command-center');
  makeFencedFolder(folder);
  const anchor = realpathSync(folder);
  const options = { hostCodex, codexHome, configArgs, provider: undefined, clientName: 'codex-tui' } as const;
  const { launch } = await prepareLaunch(anchor, options, cleanup);
  const appServer = await startAppServer(launch, cleanup);
  const server = await serveList({ appServer, anchor, fits }, cleanup);

  // A warning would garble the list, so it is printed afterwards.
  const notices = new TuiNotices();
  notices.showIn(() => undefined);
  cleanup.add(() => notices.release(undefined));
  const connection = ['--remote', server.url, '--remote-auth-token-env', TOKEN_VARIABLE];
  const screenArgs = clientArgs.filter((word) => word === '--no-alt-screen');
  const args = ['agents', ...connection, ...launch.configArgs, WITHOUT_FORK_KEY, ...screenArgs];
  const env = { ...launch.env, [TOKEN_VARIABLE]: server.token };
  // Node keeps the terminal's settings from before this call, and can put them back after the TUI has been stopped.
  process.stdin.setRawMode(true);
  const tui = startInForeground(hostCodex.executable, args, { cwd: anchor, env });
  let hasQuit = false;
  cleanup.add(() => {
    if (!hasQuit) process.stdout.write(LEAVE_SCREEN.join(''));
    process.stdin.setRawMode(false);
  });
  const broken = appServer.ended.then((failure) => Promise.reject(failure));
  const result = await Promise.race([scope.runInForeground(tui), server.chosen, broken]);
  hasQuit = typeof result === 'number' && result < SIGNAL_STATUS;
  return result;
}
