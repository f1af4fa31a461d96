import { createRequire } from 'node:module';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { dockerMissing } from '../../link/engine-endpoint.ts';
import { Failure } from '../../system/errors.ts';
import { writeAtomically } from '../../system/files.ts';
import { findOnPath, finish, start } from '../../system/processes.ts';
import { printable, withProgress } from '../../system/terminal.ts';
import type { Engine } from '../engine/engine.ts';
import { workspaceStateFolder } from '../memory.ts';
import { type Project, projectName } from './project.ts';
import { toolEnvironment } from './tool-environment.ts';

export interface CliCall {
  engine: Engine;
  project: Project;
  /** The only host variables, beyond the tools' own, that the CLI can put into the container. */
  variables: Record<string, string>;
  /** Shown while it runs. */
  title: string;
}

const LIMIT_MS = 2 * 60 * 60_000;
const LINES_KEPT = 5000;
const LINES_SHOWN = 12;
/** The CLI's own stack traces and command lines, which bury the cause and may hold a variable's value. */
const NOISE = /^\s*(at |$)|^(Start: )?Run|^Error: Command failed|^@devcontainers\/cli|^Stop \(/;

/** Runs a subcommand of the Dev Containers CLI for a project and returns its JSON result. */
export async function runCli<Result>({ engine, project, variables, title }: CliCall, args: string[]): Promise<Result> {
  const engineCommand = findOnPath(engine.name);
  if (!engineCommand) throw dockerMissing();
  const entry = createRequire(import.meta.url).resolve('@devcontainers/cli/devcontainer.js');
  const where = ['--workspace-folder', project.folder, '--config', project.configFile, '--docker-path', engineCommand];
  const log: string[] = [];
  const { status, stdout } = await withProgress(title, (progress) => {
    const running = start(process.execPath, [entry, ...args, ...where], {
      cwd: project.folder,
      env: toolEnvironment(variables),
    });
    running.stdin.end();
    createInterface({ input: running.stderr }).on('line', (text) => {
      const line = printable(text).replace(/^\[\d{4}-[^\]]*\] ?/, '');
      if (NOISE.test(line)) return;
      if (log.push(line) > 2 * LINES_KEPT) log.splice(0, LINES_KEPT);
      progress.update(line);
    });
    return finish(running, 'The Dev Containers CLI', LIMIT_MS);
  });
  const result = stdout.split('\n').findLast((line) => line.startsWith('{'));
  if (status === 0 && result) return JSON.parse(result) as Result;

  const { description } = JSON.parse(result ?? '{}') as { description?: string };
  const logFile = path.join(workspaceStateFolder(project.key), 'start.log');
  writeAtomically(logFile, `${log.join('\n')}\n`);
  const lastLines = log.slice(-LINES_SHOWN).map((line) => `\n  ${line}`);
  const reason = `${description ?? 'The Dev Containers CLI failed.'}${lastLines.join('')}`;
  throw new Failure('start-failed', `Cannot start the devcontainer of ${projectName(project)}. ${reason}`, {
    fix: `Correct the cause and try again. There is more output in ${logFile}.`,
  });
}
