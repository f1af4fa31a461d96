import path from 'node:path';
import type { LocalCommand } from '../bridge/front/local-command.ts';
import type { TuiView } from '../bridge/front/tui-view.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import type { HostCodex } from '../provision/host-codex.ts';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { CLIENTS } from './clients.ts';
import { sortExecArguments } from './exec-arguments.ts';
import { openSession, type Session } from './session.ts';
import type { SessionSpec } from './spec.ts';

const TOKEN_VARIABLE = 'CODEX_DEVPOD_BRIDGE_TOKEN';

/** One of Codex's own clients, and what it is to do. */
export interface CodexClientSpec extends SessionSpec {
  kind: 'tui' | 'exec';
  /** Words that go before the user's own arguments, such as `resume ID`. */
  command?: string[];
  prompt?: string[];
  /** What `\NAME` does in the TUI. */
  localCommands?: Record<string, LocalCommand>;
}

/** A session, and how to start the client on it. */
export interface CodexClient extends Session {
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The arguments that connect the client to the session. */
  connection: string[];
  tui: TuiView;
}

export async function prepareCodexClient(spec: CodexClientSpec, cleanup: Cleanup): Promise<CodexClient> {
  const { settings, kind, command = [], prompt = [], localCommands } = spec;
  const isTui = kind === 'tui';
  const { clientArgs, approvalPolicy = 'never' } = sortCodexArguments(settings['codex-arg'] ?? []);
  if (!isTui && approvalPolicy !== 'never')
    warn('Not using --ask-for-approval: exec has no one to ask, so what the sandbox forbids fails.');
  const { args: passed, amendments } = isTui
    ? { args: clientArgs, amendments: {} }
    : await sortExecArguments(clientArgs);
  const words = [
    ...command,
    ...(settings.model ? [`--model=${settings.model}`] : []),
    ...passed,
    // A prompt may begin with a dash.
    ...(prompt.length > 0 ? ['--', ...prompt] : []),
  ];

  const session = await openSession(spec, CLIENTS[kind], cleanup);
  const { bridge, hostCodex } = session;
  // A conversation whose id the user typed may come from anywhere.
  const guestThreads = words.map((word) => word.toLowerCase());
  const admission = await bridge.admit({ localCommands, amendments, guestThreads });
  const connection = ['--remote', admission.url, '--remote-auth-token-env', TOKEN_VARIABLE];
  // `codex queue` refuses --cd.
  const isQueue = command.length === 0 && passed.find((word) => word === '--' || !word.startsWith('-')) === 'queue';
  const cd = isQueue ? [] : [`--cd=${bridge.remote.directory}`];
  // With `--remote` first, the TUI itself refuses any command that would not go through the bridge.
  const args = isTui ? [...connection, ...bridge.configArgs, ...cd, ...words] : ['exec', ...connection, ...words];
  const cwd = isTui ? await bridge.serveMentions(admission) : bridge.anchor;
  const env = {
    ...bridge.clientEnv,
    // For /review's lists the TUI runs git at the workspace's path on the host, which would obey that project's config.
    ...(!bridge.remote.workspace.abilities.isHost && { GIT_DIR: path.join(bridge.anchor, '.git') }),
    PWD: cwd,
    PATH: clientPath(hostCodex),
    [TOKEN_VARIABLE]: admission.token,
  };
  return { ...session, args, cwd, env, connection, tui: admission.tui };
}

/** Shows the TUI its own bubblewrap. Otherwise it asks the user to install one, though nothing runs on the host. */
function clientPath(codex: HostCodex): string {
  const resources = codex.package && path.join(codex.package.folder, 'codex-resources');
  return [caller().env.PATH, resources].filter(Boolean).join(path.delimiter);
}
