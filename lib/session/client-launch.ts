import path from 'node:path';
import type { Admission } from '../bridge/bridge.ts';
import type { Review } from '../bridge/front/review.ts';
import { serveReviewLists } from '../bridge/front/review-lists.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import { withDirectLoopback } from '../http/loopback.ts';
import type { HostCodex } from '../provision/host-codex.ts';
import { caller } from '../system/caller.ts';
import { warn } from '../system/dialog.ts';
import { type ClientArguments, sortExecArguments } from './exec-arguments.ts';
import type { Lease } from './pool/pool.ts';
import type { SessionSpec } from './spec.ts';

export const TOKEN_VARIABLE = 'CODEX_DEVPOD_BRIDGE_TOKEN';

/** One of Codex's own clients, and what it is to do. */
export interface CodexClientSpec extends SessionSpec {
  kind: 'tui' | 'exec' | 'detached';
  /** Words that go before the user's own arguments, such as `resume ID`. */
  command?: string[];
  prompt?: string[];
  /** The turn is this review, whatever the prompt says. */
  review?: Review;
  /** A conversation that is running. The client joins its session, whatever the spec says. */
  joins?: string;
}

/** How a command starts Codex's client. */
export interface ClientLaunch {
  executable: string;
  args: string[];
  cwd: string;
  /** The whole environment. */
  env: NodeJS.ProcessEnv;
  /** The arguments that connect the client to the session. */
  connection: string[];
}

/** Checks the client's own arguments, which needs no session. */
export async function clientArguments({
  settings,
  kind,
  command = [],
  prompt = [],
  review,
}: CodexClientSpec): Promise<ClientArguments> {
  const { clientArgs, approvalPolicy = 'never' } = sortCodexArguments(settings['codex-arg'] ?? []);
  if (kind === 'exec' && approvalPolicy !== 'never')
    warn('Not using --ask-for-approval: exec has no one to ask, so what the sandbox forbids fails.');
  const { args: passed, amendments } =
    kind === 'tui'
      ? { args: clientArgs, amendments: {} }
      : await sortExecArguments(clientArgs, kind === 'detached' && approvalPolicy, review);
  const args = [
    ...command,
    ...(settings.model ? [`--model=${settings.model}`] : []),
    // Codex refuses a flag that it is given twice.
    ...passed.filter((word) => word !== '--json' || !command.includes(word)),
    // A prompt may begin with a dash.
    ...(prompt.length > 0 ? ['--', ...prompt] : []),
  ];
  return { args, amendments };
}

export async function clientLaunch(
  spec: CodexClientSpec,
  words: string[],
  lease: Lease,
  admission: Admission,
): Promise<ClientLaunch> {
  const { bridge, hostCodex, pooled } = lease;
  const isTui = spec.kind === 'tui';
  const connection = ['--remote', admission.url, '--remote-auth-token-env', TOKEN_VARIABLE];
  // `codex queue` refuses --cd.
  const isQueue = words.find((word) => word === '--' || !word.startsWith('-')) === 'queue';
  const cd = isQueue ? [] : [`--cd=${bridge.remote.directory}`];
  // With `--remote` first, the TUI itself refuses any command that would not go through the bridge.
  const args = isTui ? [...connection, ...bridge.configArgs, ...cd, ...words] : ['exec', ...connection, ...words];
  const cwd = isTui ? await pooled.run(() => bridge.serveMentions(admission)) : bridge.anchor;
  const { isHost } = bridge.remote.workspace.abilities;
  const needsLists = isTui && !isHost;
  const gitFolder = needsLists
    ? pooled.run(() => serveReviewLists(bridge.anchor, bridge.remote, admission.closed))
    : '';
  const env = withDirectLoopback({
    ...caller().env,
    ...bridge.clientEnv,
    // A git that the TUI starts at the workspace's path on the host must not obey that project's config.
    ...(!isHost && { GIT_DIR: path.join(bridge.anchor, '.git') }),
    PWD: cwd,
    PATH: clientPath(hostCodex, gitFolder),
    [TOKEN_VARIABLE]: admission.token,
  });
  return { executable: hostCodex.executable, args, cwd, env, connection };
}

/** Shows the TUI its own bubblewrap. Otherwise it asks the user to install one, though nothing runs on the host. */
function clientPath(codex: HostCodex, first: string): string {
  const resources = codex.package && path.join(codex.package.folder, 'codex-resources');
  return [first, caller().env.PATH, resources].filter(Boolean).join(path.delimiter);
}
