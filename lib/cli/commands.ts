import type { COMMAND_OPTIONS, Invocation } from './options.ts';

export interface Command {
  /** Its name, then its operands. */
  usage: string;
  describe: string;
  options?: (keyof typeof COMMAND_OPTIONS)[];
  mostOperands: number;
  /** `run` gives the exit status. */
  load(): Promise<{ run(invocation: Invocation): Promise<number> }>;
}

export const DEFAULT_COMMAND: Command = {
  usage: '[WORKSPACE] [-- CODEX_ARGS]',
  describe: "Codex's TUI, working in the project's devcontainer",
  mostOperands: Infinity,
  load: () => import('./tui.ts'),
};

export const COMMANDS = new Map<string, Command>(
  Object.entries({
    resume: {
      usage: 'resume [ID]',
      describe: 'Continue a conversation in its workspace',
      options: ['last'],
      mostOperands: 2,
      load: () => import('./resume.ts'),
    },
    exec: {
      usage: 'exec [PROMPT]',
      describe: 'Run one turn and print the answer; - reads the prompt from stdin',
      options: ['json', 'session-id'],
      mostOperands: 1,
      load: () => import('./exec.ts'),
    },
    shell: {
      usage: 'shell [-- COMMAND]',
      describe: 'Open a shell in the workspace, or run a command there',
      mostOperands: 0,
      load: () => import('./shell.ts'),
    },
    login: {
      usage: 'login',
      describe: 'Sign in to Codex on the host',
      mostOperands: 1,
      load: () => import('./login.ts'),
    },
  } satisfies Record<string, Command>),
);

/** Codex's commands that manage its own settings. They touch no project, and run on the host. */
export const HOST_COMMANDS = ['login', 'logout', 'mcp', 'plugin', 'features', 'help'];
/** Codex's commands that can work through a bridge. */
export const BRIDGED_COMMANDS = ['fork', 'agents', 'queue', 'archive', 'unarchive', 'delete'];
/** Codex's commands that would work on the host's files. */
export const UNBRIDGED_COMMANDS = [
  'review',
  'sandbox',
  'apply',
  'cloud',
  'debug',
  'app-server',
  'exec-server',
  'remote-control',
];
