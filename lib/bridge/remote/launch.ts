import { randomBytes } from 'node:crypto';
import { finished } from 'node:stream/promises';
import attachScript from '../../../remote-scripts/attach.sh';
import prepareScript from '../../../remote-scripts/prepare.sh';
import serveScript from '../../../remote-scripts/serve.sh';
import type { Script } from '../../link/link.ts';
import { withDeadline } from '../../system/deadline.ts';
import { Failure } from '../../system/errors.ts';
import { type WorkspacePath, workspacePath } from '../../system/paths.ts';
import type { Process } from '../../system/processes.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { PROJECT_REPORT } from '../extensions/project-files.ts';
import { checkEnvironment, startInEnvironment } from './environment.ts';
import { graceSecondsOf } from './outage.ts';

const START_LIMIT_MS = 60_000;
const STDERR_LIMIT_MS = 1000;
/** Added to the offsets that name the log's pieces, so that the names sort. */
const LOG_ORIGIN = 1e15;

export interface Launched {
  /** Carries one JSON message a line, each way. Nothing reads its stdout yet. */
  process: Process;
  /** Marks what is ours in the streams and in the workspace. */
  tag: string;
  /** The first request went with the script, and so waited for no round trip. */
  greeting: { id: string; line: Buffer };
  directory: WorkspacePath;
  /** Codex's executable in the workspace. */
  codex: string;
  /** A private folder in the workspace, which is removed when exec-server ends. Scripts call it `$session`. */
  folder: WorkspacePath;
  /** The variables with which a later script finds this exec-server. */
  handles: Record<string, string>;
  /** What the project's `.codex` folders held at the start. */
  projectReport: string;
  log(): string;
}

/** Runs the start script. `locate` is its beginning, which says where Codex is. */
export async function launchExecServer(workspace: Workspace, locate: Script): Promise<Launched> {
  const tag = randomBytes(12).toString('hex');
  const limits = {
    grace_seconds: String(graceSecondsOf(workspace)),
    log_origin: String(LOG_ORIGIN),
  };
  const parts = {
    first: [locate.text, prepareScript],
    rest: [PROJECT_REPORT.text, attachScript, serveScript],
    variables: { ...locate.variables, ...PROJECT_REPORT.variables, ...limits, attempt: '0' },
  };
  const { process, reports, log } = await startInEnvironment(workspace, tag, parts);
  const request = { id: `${tag}-greeting`, method: 'initialize', params: { clientName: 'codex-devpod' } };
  const greeting = { id: request.id, line: Buffer.from(`${JSON.stringify(request)}\n`) };
  process.stdin.write(greeting.line);
  const failure = (problem: string): Failure => {
    process.stop();
    return new Failure('exec-server', `Codex ${problem} in the workspace. ${log()}`.trim(), {
      fix: 'Check that the workspace is running, has a POSIX sh, and has free disk space.',
    });
  };
  const values = await withDeadline(reports, START_LIMIT_MS, () => failure('did not start within a minute'));
  checkEnvironment(workspace, values);
  const { ready, codex = '', session = '', keeper = '', to_server = '', from_server = '', project = '' } = values;
  if (!ready) {
    // The script's reason may arrive on stderr after the end of its stdout.
    await finished(process.stderr, { signal: AbortSignal.timeout(STDERR_LIMIT_MS) }).catch(() => undefined);
    throw failure('could not start');
  }
  const handles = { ...limits, session, keeper, to_server, from_server };
  const [directory, folder] = [workspacePath(ready), workspacePath(session)];
  return { process, tag, greeting, directory, codex, folder, handles, projectReport: project, log };
}
