import { SESSION_SETTINGS } from '../settings/uses.ts';
import { type Command, type Definition, lazily, type Summary } from './command.ts';

/** A command whose file is not loaded yet. The overview in the help needs no more. */
export interface ListedCommand extends Summary {
  load(): Promise<{ command: Definition }>;
}

const listed = (usage: string, describe: string, load: ListedCommand['load']): ListedCommand => ({
  usage,
  describe,
  load,
});

/** By the title that each group has in the help. */
// prettier-ignore
export const COMMAND_GROUPS = {
  'Work with Codex': [
    listed('task COMMAND', 'Hand over jobs that run in the background on a copy, then review and merge them', () => import('./task/commands.ts')),
    listed('exec [PROMPT]', 'Run one turn and print the answer; - reads the prompt from stdin', () => import('./exec/exec.ts')),
    listed('review [PROMPT]', 'Review the uncommitted changes, a branch or a commit', () => import('./exec/review.ts')),
    listed('resume [ID]', 'Continue a conversation, or that of a task, in its workspace', () => import('./conversations/resume.ts')),
    listed('sessions [SEARCH]', 'List conversations, latest first', () => import('./conversations/sessions.ts')),
    listed('agents', "Codex's Command Center, with the conversations of every workspace", () => import('./agents.ts')),
    listed('worktree COMMAND', 'A branch, worktree and container for each piece of work: open, list, close, restore, kill', () => import('./worktree/commands.ts')),
    listed('app-server', "Serve Codex's protocol on stdio, for an editor", () => import('./app-server.ts')),
  ],
  'Manage the workspace': [
    listed('shell [-- COMMAND]', 'Open a shell in the workspace, or run a command there', () => import('./shell.ts')),
    listed('ports [add|remove PORT]', "List or change a running session's forwarded ports", () => import('./ports.ts')),
    listed('network [COMMAND]', "The network gate's rules and decisions: list, allow, deny, remove, log", () => import('./network.ts')),
    listed('rebuild', "Make the workspace's container again from today's configuration", () => import('./rebuild.ts')),
    listed('ps', 'List our workspaces, with their state, ports and disk use', () => import('./containers/ps.ts')),
    listed('stop [WORKSPACE]', "End the workspace's sessions and stop its containers", () => import('./containers/stop.ts')),
    listed('down [WORKSPACE]', "End the workspace's sessions and remove its containers", () => import('./containers/down.ts')),
  ],
  Automate: [
    listed('trigger COMMAND', 'Run prompts on a schedule', () => import('./trigger/commands.ts')),
    listed('monitor [--dry-run FILE]', "Run Codex when a folder's files change; list and remove monitors", () => import('./monitor/commands.ts')),
    listed('serve [WORKSPACE...]', "Answer prompts over HTTP, also for OpenAI's clients", () => import('./serve.ts')),
    listed('service COMMAND', 'The background process that runs sessions, tasks, triggers and monitors', () => import('./service.ts')),
    listed('runs [show|resume|retry|cancel ID]', 'List the runs of tasks, triggers, monitors and the gateway, latest first', () => import('./runs.ts')),
    listed('inbox [COMMAND]', "Read and answer agents' questions and reports", () => import('./inbox/inbox.ts')),
  ],
  'Tools and models': [
    listed('tools COMMAND', 'Tool packs: list, enable, disable, auth, check, log', () => import('./tools/commands.ts')),
    listed('mcp PACK...|all', 'Serve tool packs to any MCP client over stdio', () => import('./tools/mcp.ts')),
    listed('transcribe FILE...', 'Print what is said in recordings; - reads one from stdin', () => import('./transcriber/transcribe-command.ts')),
    listed('transcriber COMMAND', 'The Whisper worker behind transcribe: start, stop, status, logs', () => import('./transcriber/commands.ts')),
    listed('remory COMMAND', "Remory's online training: train, status, load, stop", () => import('./remory/commands.ts')),
  ],
  'Set up': [
    listed('login', 'Sign in to Codex on the host', () => import('./login.ts')),
    listed('doctor', 'Check each part, from the login to a command in the workspace', () => import('./doctor.ts')),
    listed('quarantine [COMMAND]', 'List or restore the git hooks and settings that were switched off', () => import('./quarantine.ts')),
    listed('harness [SOURCE]', 'Import a project template from a git URL or folder', () => import('./harness.ts')),
    listed('image COMMAND', 'Images for projects that have no devcontainer', () => import('./image.ts')),
    listed('completion SHELL', 'Print the completion script for bash, zsh or fish', () => import('./completion/scripts.ts')),
    listed('update [VERSION]', 'Install the latest codex-devpod, or this version of it', () => import('./update.ts')),
    listed('clean', 'Remove our downloads, unused images and leftovers', () => import('./clean.ts')),
    listed('uninstall', 'Remove codex-devpod and its service, and keep what it saved', () => import('./uninstall.ts')),
  ],
};

/** What the help shows first. */
export const FIRST_STEPS: Summary[] = [
  { usage: 'codex-devpod', describe: "Open Codex's TUI, working in the container" },
  { usage: 'codex-devpod task new PROMPT', describe: 'Hand over a job, and walk away' },
  { usage: 'codex-devpod task list', describe: 'See which tasks need you, and which are ready' },
  { usage: 'codex-devpod task merge NAME', describe: "Take a task's work into your branch" },
];

export const COMMANDS = Object.values(COMMAND_GROUPS).flat();

export const DEFAULT_COMMAND: Command = {
  usage: '[WORKSPACE] [-- CODEX_ARGS]',
  describe: "Run Codex in your project's devcontainer, while your login stays on this machine",
  settings: SESSION_SETTINGS,
  mostOperands: Infinity,
  run: lazily(() => import('./tui.ts'), 'run'),
};

/** One of Codex's own commands that runs on the host, such as `logout`. */
export function hostCommand(name: string): Command {
  return {
    usage: name,
    describe: `Run \`codex ${name}\` on the host`,
    settings: ['codex', 'codex-home'],
    readsRest: true,
    run: async (invocation) => (await import('./login.ts')).runOnHost(invocation, invocation.rest),
  };
}

export async function loadCommand(command: ListedCommand | Command): Promise<Command> {
  return 'load' in command
    ? { ...(await command.load()).command, usage: command.usage, describe: command.describe }
    : command;
}
