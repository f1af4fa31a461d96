import {
  type COMMAND_OPTIONS,
  type Completer,
  type Invocation,
  SETTING_GROUPS,
  type SettingName,
} from '../settings/table.ts';
import { INBOX_COMMAND } from './inbox/commands.ts';
import { QUARANTINE_COMMAND } from './quarantine/commands.ts';
import { REMORY_COMMAND } from './remory/commands.ts';
import { RUNS_COMMAND } from './runs-commands.ts';
import { SERVICE_COMMAND } from './service/commands.ts';
import { MCP_COMMAND, TOOLS_COMMAND } from './tools/commands.ts';
import { TRANSCRIBE_COMMAND, TRANSCRIBER_COMMAND } from './transcriber/commands.ts';
import { TRIGGER_COMMAND } from './trigger/commands.ts';
import { OF_FILTER, OF_RUNS, OF_SESSION, OF_WORKSPACE, without } from './used-settings.ts';
import { WORKTREE_COMMAND } from './worktree/commands.ts';

export interface Command {
  /** Its name, after that of its parent if it has one, then its operands. */
  usage: string;
  describe: string;
  /** More for its own help. */
  remark?: string;
  options?: (keyof typeof COMMAND_OPTIONS)[];
  /** The settings that the command uses. A typed one that is not here is named as unused. */
  settings?: SettingName[];
  mostOperands: number;
  /** What a shell offers for each operand in turn. */
  completes?: Completer[];
  /** One of these runs instead when its name is the next word. */
  subcommands?: Map<string, Command>;
  /** It runs even when the configured settings are faulty, with the typed ones alone. */
  toleratesBadSettings?: boolean;
  /** What --worktree does for it, where that is less than making the worktree if need be. */
  worktree?: 'finds' | 'ignores';
  /** `run` gives the exit status. */
  load(): Promise<{ run(invocation: Invocation): Promise<number> }>;
}

export const DEFAULT_COMMAND: Command = {
  usage: '[WORKSPACE] [-- CODEX_ARGS]',
  settings: OF_SESSION,
  describe: "Codex's TUI, working in the project's devcontainer",
  mostOperands: Infinity,
  load: () => import('./tui.ts'),
};

export const COMMANDS = commandTable({
  resume: {
    usage: 'resume [ID]',
    settings: OF_SESSION,
    describe: 'Continue a conversation in its workspace',
    options: ['last'],
    mostOperands: 2,
    completes: ['conversations'],
    load: () => import('./conversations/resume.ts'),
  },
  exec: {
    usage: 'exec [PROMPT]',
    settings: without(OF_SESSION, 'training-gpus', 'train-python'),
    describe: 'Run one turn and print the answer; - reads the prompt from stdin',
    options: ['json', 'session-id'],
    mostOperands: 1,
    load: () => import('./exec.ts'),
  },
  sessions: {
    usage: 'sessions [SEARCH]',
    settings: OF_FILTER,
    describe: 'List conversations, latest first',
    options: ['json', 'all'],
    worktree: 'finds',
    mostOperands: Infinity,
    load: () => import('./conversations/sessions.ts'),
  },
  shell: {
    usage: 'shell [-- COMMAND]',
    settings: [...OF_WORKSPACE, ...without(SETTING_GROUPS.Access, 'sandbox')],
    describe: 'Open a shell in the workspace, or run a command there',
    mostOperands: 0,
    load: () => import('./shell.ts'),
  },
  rebuild: {
    usage: 'rebuild',
    settings: OF_WORKSPACE,
    describe: "Make the workspace's container again from today's configuration",
    remark: 'It keeps conversations, and first says what in the container will be lost.',
    worktree: 'finds',
    mostOperands: 0,
    load: () => import('./rebuild.ts'),
  },
  image: {
    usage: 'image COMMAND',
    describe: 'Images for projects that have no devcontainer',
    mostOperands: 0,
    subcommands: commandTable({
      build: {
        usage: 'image build [VARIANT]',
        settings: ['runtime', 'base-image', 'platform', 'cpus', 'memory'],
        worktree: 'ignores',
        describe: 'Build the default image, or the desktop one',
        options: ['tag', 'push'],
        mostOperands: 1,
        completes: [['default', 'desktop']],
        load: () => import('./image.ts'),
      },
    }),
    load: async () => ({ run: (await import('./image.ts')).refuseBareCommand }),
  },
  worktree: WORKTREE_COMMAND,
  serve: {
    usage: 'serve [WORKSPACE...]',
    settings: [...OF_RUNS, 'parallel'],
    describe: "Answer prompts over HTTP, also for OpenAI's clients",
    options: ['gateway-host', 'gateway-port'],
    mostOperands: Infinity,
    completes: ['workspaces'],
    load: () => import('./serve.ts'),
  },
  monitor: {
    usage: 'monitor [--dry-run FILE]',
    settings: [...OF_RUNS, 'parallel'],
    describe: "Run Codex when a folder's files change; list and remove monitors",
    options: [
      ...(['watch-path', 'watch-pattern', 'watch-ignore', 'monitor-prompt', 'watch-template'] as const),
      ...(['watch-include-content', 'watch-content-bytes', 'watch-debounce', 'watch-interval', 'watch-batch'] as const),
      ...(['watch-max-runs', 'timeout', 'retries', 'watch-existing', 'watch-once'] as const),
      ...(['watch-state-file', 'new-session', 'save', 'dry-run'] as const),
    ],
    mostOperands: 1,
    completes: ['files'],
    load: () => import('./monitor/watch.ts'),
    subcommands: commandTable({
      list: {
        usage: 'monitor list',
        describe: 'List the monitors, and what waits in each',
        options: ['json'],
        mostOperands: 0,
        worktree: 'ignores',
        load: async () => ({ run: (await import('./monitor/list.ts')).list }),
      },
      remove: {
        usage: 'monitor remove DIR',
        describe: "End a folder's monitor, and forget what it has seen",
        mostOperands: 1,
        completes: ['folders'],
        worktree: 'ignores',
        load: async () => ({ run: (await import('./monitor/list.ts')).remove }),
      },
    }),
  },
  trigger: TRIGGER_COMMAND,
  service: SERVICE_COMMAND,
  runs: RUNS_COMMAND,
  inbox: INBOX_COMMAND,
  quarantine: QUARANTINE_COMMAND,
  transcribe: TRANSCRIBE_COMMAND,
  transcriber: TRANSCRIBER_COMMAND,
  remory: REMORY_COMMAND,
  tools: TOOLS_COMMAND,
  mcp: MCP_COMMAND,
  login: {
    usage: 'login',
    settings: ['codex', 'codex-home'],
    describe: 'Sign in to Codex on the host',
    mostOperands: 1,
    completes: [['status']],
    worktree: 'ignores',
    load: () => import('./login.ts'),
  },
  doctor: {
    usage: 'doctor',
    settings: without(OF_SESSION, 'port', ...SETTING_GROUPS.Remory),
    describe: 'Check each part, from the login to a command in the workspace',
    options: ['json'],
    mostOperands: 0,
    toleratesBadSettings: true,
    worktree: 'finds',
    load: () => import('./doctor.ts'),
  },
  harness: {
    usage: 'harness [SOURCE]',
    settings: [...OF_FILTER, 'harness-source', 'yes'],
    describe: 'Import a project template from a git URL or folder',
    remark: 'It also offers AGENTS.md and a plans file.',
    options: ['overwrite'],
    mostOperands: 1,
    completes: ['folders'],
    load: () => import('./harness.ts'),
  },
  update: {
    usage: 'update [VERSION]',
    settings: ['update-source', 'update-check'],
    describe: 'Install the latest codex-devpod, or this version of it',
    options: ['check'],
    worktree: 'ignores',
    mostOperands: 1,
    load: () => import('./update.ts'),
  },
  uninstall: {
    usage: 'uninstall',
    settings: ['yes'],
    describe: 'Remove codex-devpod and its service, and keep what it saved',
    toleratesBadSettings: true,
    worktree: 'ignores',
    mostOperands: 0,
    load: () => import('./uninstall.ts'),
  },
  clean: {
    usage: 'clean',
    settings: [...SETTING_GROUPS.Workspace, 'remote-dir', 'yes'],
    describe: 'Remove our downloads and leftovers',
    remark: 'With a workspace named, it also removes our Codex there.',
    options: ['dry-run', 'json'],
    worktree: 'finds',
    mostOperands: 0,
    load: () => import('./clean.ts'),
  },
  completion: {
    usage: 'completion SHELL',
    describe: 'Print the completion script for bash, zsh or fish',
    mostOperands: 1,
    completes: [['bash', 'zsh', 'fish']],
    toleratesBadSettings: true,
    worktree: 'ignores',
    load: () => import('./completion/scripts.ts'),
  },
});

function commandTable(commands: Record<string, Command>): Map<string, Command> {
  return new Map(Object.entries(commands));
}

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
