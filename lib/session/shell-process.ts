import { randomBytes } from 'node:crypto';
import folderScript from '../../remote-scripts/shell-folder.sh';
import shellScript from '../../remote-scripts/shell.sh';
import { checkEnvironment, startInEnvironment } from '../bridge/remote/environment.ts';
import { startScript, type TerminalProcess } from '../link/link.ts';
import { keepSpareLoader } from '../link/spare-loader.ts';
import { terminalSize } from '../link/terminal.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure } from '../system/errors.ts';
import { quote, quoteCommand } from '../system/quote.ts';
import { readThrough } from '../system/read-through.ts';
import type { Workspace } from '../workspace/workspace.ts';

const START_LIMIT_MS = 60_000;
const STOP_LIMIT_MS = 5000;
const SIGPIPE_STATUS = 141;
const TERMINAL_VARIABLES = ['TERM', 'COLORTERM'];

export interface ShellCommand {
  /** No words means the user's own shell. */
  command: string[];
  onTerminal: boolean;
}

export interface Shell {
  /** A private folder there, which is removed with the session. */
  folder: string;
  /** Runs the command on the caller's stdin, stdout and stderr, and gives its exit status. */
  runOnPipes(): Promise<number>;
  startOnTerminal(): Promise<TerminalProcess>;
}

/**
 * Prepares to run a command, or else the user's shell, as Codex's commands run, but with no Codex. The script that
 * prepares it stays, to end the command and remove the folder when its link closes.
 */
export async function prepareShell(
  workspace: Workspace,
  { command, onTerminal }: ShellCommand,
  cleanup: Cleanup,
): Promise<Shell> {
  const tag = randomBytes(12).toString('hex');
  const variables = { command_line: quoteCommand(command), terminal_set_up: onTerminal ? terminalSetUp() : '' };
  const starting = startInEnvironment(workspace, tag, { first: [folderScript], rest: [shellScript], variables });
  if (!onTerminal) keepSpareLoader(workspace.link);
  const keeper = await starting;
  const failure = (problem: string): Failure =>
    new Failure('no-shell', `The shell ${problem} in the workspace. ${keeper.log()}`.trim(), {
      fix: 'Check that the workspace is running, has a POSIX sh, and has free disk space.',
    });
  const ended = (): Promise<number> => withDeadline(keeper.process.exited, STOP_LIMIT_MS, () => failure('hangs'));
  cleanup.add(async () => {
    keeper.process.stdin.end();
    keeper.process.stdout.resume();
    await ended().catch(() => undefined);
  });
  const reports = await withDeadline(keeper.reports, START_LIMIT_MS, () => failure('did not start within a minute'));
  checkEnvironment(workspace, reports);
  const { ready, session } = reports;
  // An engine that could not start the script says why through its status.
  if (!ready || !session) throw await ended().then(() => failure('could not start'));

  const enter = ['env', '-i', '/bin/sh', `${session}/enter`];
  return {
    folder: session,
    runOnPipes: () => runOnPipes(workspace, enter, tag, cleanup),
    async startOnTerminal() {
      const running = await workspace.link.startOnTerminal(enter);
      const stop = (): void => {
        keeper.process.stdin.end();
        running.stop();
      };
      return { exited: running.exited, stop };
    },
  };
}

function terminalSetUp(): string {
  const { rows, columns } = terminalSize();
  const { env } = caller();
  const exports = TERMINAL_VARIABLES.flatMap((name) => (env[name] ? `export ${name}=${quote(env[name])}` : []));
  return [...exports, `stty rows ${rows} cols ${columns} 2>/dev/null`].join('\n');
}

async function runOnPipes({ link }: Workspace, command: string[], tag: string, cleanup: Cleanup): Promise<number> {
  const { stdio } = caller();
  // What an SSH user's start-up files print comes before the tag, and is no part of the command's output.
  const running = await startScript(link, { text: `printf ${tag}; printf ${tag} >&2; exec ${quoteCommand(command)}` });
  // Docker reports the end of no command while the output of another lies unread.
  cleanup.add(() => running.stop());
  stdio.stdin.on('error', () => running.stdin.end()).pipe(running.stdin);
  const copies = (['stdout', 'stderr'] as const).map(async (name) => {
    const source = running[name];
    if (!(await readThrough(source, tag, () => undefined))) return;
    await new Promise((ended) => source.once('end', ended).once('close', ended).pipe(stdio[name], { end: false }));
  });
  const abandoned = new Promise<number>((resolve) => stdio.stdout.once('error', () => resolve(SIGPIPE_STATUS)));
  return Promise.race([Promise.all([running.exited, ...copies]).then(([status]) => status), abandoned]);
}
