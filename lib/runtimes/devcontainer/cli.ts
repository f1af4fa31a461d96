import { createRequire } from 'node:module';
import path from 'node:path';
import { createInterface } from 'node:readline';
import type { Engine } from '../../engines/engine.ts';
import { addressPoolFailure } from '../../link/address-pools.ts';
import { withProgress } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { writeAtomically } from '../../system/files.ts';
import { finish, startAttended } from '../../system/processes.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import { logReader, mask, NAMELESS_USER } from './cli-log.ts';
import { type EngineAdditions, wrapEngineCommand } from './engine-wrapper.ts';
import { type Project, projectName } from './project.ts';
import { toolEnvironment } from './tool-environment.ts';

export interface CliCall {
  engine: Engine;
  project: Project;
  /** The only host variables, beyond the tools' own, that the CLI can put into the container. */
  variables: Record<string, string>;
  /** Shown while the CLI runs. */
  title: string;
  additions?: EngineAdditions;
}

const LIMIT_MS = 2 * 60 * 60_000;
const LINES_KEPT = 5000;
const LINES_SHOWN = 12;
/** The CLI gives the engine most of the configuration in one argument, as a label. */
const LONG_ARGUMENT = 'Error: spawn E2BIG';

/** Runs a subcommand of the Dev Containers CLI for a project and returns its JSON result. */
export async function runCli<Result>(call: CliCall, args: string[]): Promise<Result> {
  const { engine, project, variables, title, additions } = call;
  const quirks = args[0] === 'up' ? await engine.quirks() : undefined;
  // A task may read the configuration while the project's own container starts, whose wrapper must stay as it is.
  const folder = path.join(workspaceStateFolder(project.key), additions ? '' : 'plain');
  const wrapper = wrapEngineCommand(engine.name, folder, additions, quirks);
  const entry = createRequire(import.meta.url).resolve('@devcontainers/cli/devcontainer.js');
  const where = ['--workspace-folder', project.folder, '--config', project.configFile, ...wrapper.options];
  const log: string[] = [];
  const { status, stdout } = await withProgress(title, (progress) => {
    // The project's initializeCommand may ask for a password.
    const running = startAttended({
      command: process.execPath,
      args: [entry, ...args, ...where, '--log-format', 'json'],
      cwd: project.folder,
      env: toolEnvironment(variables),
    });
    const reader = logReader(variables, (line) => {
      if (log.push(line) > 2 * LINES_KEPT) log.splice(0, LINES_KEPT);
      progress.update(line);
    });
    createInterface({ input: running.stderr })
      .on('line', (record) => reader.read(record))
      .on('close', () => reader.flush());
    return finish(running, 'The Dev Containers CLI', LIMIT_MS);
  });
  const result = stdout.split('\n').findLast((line) => line.startsWith('{'));
  const logFile = startLogFile(project);
  writeAtomically(logFile, `${log.join('\n')}\n`);
  if (status === 0 && result) {
    wrapper.endFollower();
    return JSON.parse(result) as Result;
  }

  const { description } = JSON.parse(result ?? '{}') as { description?: string };
  const lastLines = [...new Set(log.slice(-LINES_SHOWN))].map((line) => `\n  ${line}`);
  const reason = `${mask(description ?? 'The Dev Containers CLI failed.', variables)}${lastLines.join('')}`;
  throw new Failure('start-failed', `Cannot start the devcontainer of ${projectName(project)}. ${reason}`, {
    fix: knownFix(log) ?? `Correct the cause and try again. There is more output in ${logFile}.`,
  });
}

function knownFix(log: string[]): string | undefined {
  if (log.includes(NAMELESS_USER))
    return `It needs a name for your user id, ${process.getuid?.()}. Add one to /etc/passwd, or run as a user who has one.`;
  if (log.includes(LONG_ARGUMENT))
    return 'Its settings do not fit on a command line. Shorten "customizations", the commands or the variables in devcontainer.json.';
  return addressPoolFailure(log.join('\n'))?.fix;
}

/** The file that has the output of the CLI's last run. */
export function startLogFile({ key }: Project): string {
  return path.join(workspaceStateFolder(key), 'start.log');
}
