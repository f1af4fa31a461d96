import { randomBytes } from 'node:crypto';
import environmentScript from '../../../remote-scripts/environment.sh';
import prepareScript from '../../../remote-scripts/prepare.sh';
import serveScript from '../../../remote-scripts/serve.sh';
import { type Script, startScript } from '../../link/link.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import { type WorkspacePath, workspacePath } from '../../system/paths.ts';
import { keepTail, type Process } from '../../system/processes.ts';
import { isShellName, quote } from '../../system/quote.ts';
import { warn } from '../../system/terminal.ts';
import type { EnvironmentProbe, Workspace } from '../../workspace/workspace.ts';

const PROBE_FLAGS: Record<EnvironmentProbe, string> = {
  none: '',
  loginShell: '-lc',
  interactiveShell: '-ic',
  loginInteractiveShell: '-lic',
};
const START_LIMIT_MS = 60_000;

export interface Launched {
  /** Speaks one JSON message a line. Its stdout is paused. */
  process: Process;
  /** Marks what is ours in the streams and in the workspace. */
  tag: string;
  directory: WorkspacePath;
  /** Codex's executable there. */
  codex: string;
  log(): string;
}

/** Runs the start script. `locate` is its beginning, which says where Codex is. */
export async function launchExecServer(workspace: Workspace, locate: Script): Promise<Launched> {
  const tag = randomBytes(12).toString('hex');
  const running = await startScript(workspace.link, {
    text: [locate.text, prepareScript, configureFunction(workspace), environmentScript, serveScript].join('\n'),
    variables: {
      ...locate.variables,
      tag,
      directory: workspace.directory ?? '',
      probe_flags: PROBE_FLAGS[workspace.environmentProbe],
    },
  });
  const log = keepTail(running.stderr);
  const failure = (problem: string): Failure =>
    new Failure('exec-server', `Codex ${problem} in the workspace. ${log()}`.trim(), {
      fix: 'Check that the workspace is running, has a POSIX sh, and has free disk space.',
    });
  const reports = await withDeadline(readReports(running, tag), START_LIMIT_MS, () => {
    running.stop();
    return failure('did not start within a minute');
  });
  const { ready, codex = '', 'slow-shell': slowShell } = reports;
  if (slowShell)
    warn(`The start-up files of ${slowShell} ran for 10 s without ending; going on without their variables.`);
  if (ready) return { process: running, tag, directory: workspacePath(ready), codex, log };
  running.stop();
  if (!('no-directory' in reports)) throw failure('could not start');
  throw new Failure('no-directory', `The workspace has no directory ${workspace.directory} that its user can enter.`, {
    fix: 'Name another with --workdir, or another user with --user.',
  });
}

function configureFunction({ environment }: Workspace): string {
  const lines = Object.entries(environment)
    .filter(([name]) => isShellName(name))
    .map(([name, value]) => (value === null ? `unset ${name}` : `export ${name}=${quote(value)}`));
  return ['configure() { :', ...lines, '}'].join('\n');
}

/** Reads the script's reports up to `ready`, or to its end. exec-server says nothing until it is spoken to. */
function readReports({ stdout }: Process, tag: string): Promise<Record<string, string | undefined>> {
  const reports: Record<string, string> = {};
  const pattern = new RegExp(`^${tag} (\\S+) ?(.*)$`);
  const decoder = new TextDecoder();
  let unread = '';
  return new Promise((resolve) => {
    stdout.once('close', () => resolve(reports)).once('end', () => resolve(reports));
    stdout.on('data', function read(chunk: Buffer) {
      const lines = (unread + decoder.decode(chunk, { stream: true })).split('\n');
      unread = lines.pop()?.slice(-8192) ?? '';
      for (const [, name, value] of lines.map((line) => pattern.exec(line) ?? []))
        if (name) reports[name] = value ?? '';
      if (!('ready' in reports)) return;
      stdout.off('data', read).pause();
      resolve(reports);
    });
  });
}
