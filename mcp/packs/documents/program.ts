import type { Settings } from '../../../lib/settings/table.ts';
import { caller } from '../../../lib/system/caller.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { hostPath } from '../../../lib/system/paths.ts';
import { findOnPath, isExecutable } from '../../../lib/system/processes.ts';
import { isReachableFrom } from '../../../lib/system/reach.ts';

const PROXIES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
const CERTIFICATES = ['SSL_CERT_FILE', 'SSL_CERT_DIR', 'REQUESTS_CA_BUNDLE'];

/** An MCP server from PyPI, which a pack wraps. */
export interface Program {
  /** The program's name in messages. */
  title: string;
  command: string;
  args: string[];
  /** What `pip install` takes. */
  requirement: string;
  /** The server's tools that the pack calls. */
  tools: string[];
  /** Variables to add to the basic environment. `folder` is the working directory, which is removed at the end. */
  variables(folder: string): NodeJS.ProcessEnv;
}

/** Finds the program in `--tools-venv`, else on PATH. One that the agent can rewrite, in `hostFolders`, is refused. */
export function locateProgram(program: Program, settings: Settings, hostFolders: string[] = []): string {
  const { command, requirement } = program;
  const venv = settings['tools-venv'];
  const file = venv ? hostPath(venv, 'bin', command) : findOnPath(command);
  if (!file || !isExecutable(file)) {
    throw new Failure('not-set-up', `${command} is not ${venv ? `in ${venv}` : "on the host's PATH"}.`, {
      fix: `On the host, run \`pip install ${requirement}\` in a Python environment, and name that with --tools-venv.`,
    });
  }
  if (!hostFolders.some((folder) => isReachableFrom(folder, file))) return file;
  const message = `${file} is in the workspace, where Codex can rewrite it, and would run on the host.`;
  const fix = 'Install it outside the workspace, and name that environment with --tools-venv.';
  throw new Failure('not-set-up', message, { fix });
}

/** The server gets no other pack's key, and only a few variables of the user's shell. */
export function programEnv(program: Program, folder: string): NodeJS.ProcessEnv {
  return {
    ...variablesNamed(['HOME', 'PATH', 'LANG', ...PROXIES, ...CERTIFICATES]),
    TMPDIR: folder,
    PYTHONUTF8: '1',
    PYTHON_DOTENV_DISABLED: '1',
    CUDA_VISIBLE_DEVICES: '',
    // The servers wrap their logs at this width, and we read a failure's cause from one line.
    COLUMNS: '600',
    ...program.variables(folder),
  };
}

export function variablesNamed(names: string[]): NodeJS.ProcessEnv {
  return Object.fromEntries(names.map((name) => [name, caller().env[name]]));
}
