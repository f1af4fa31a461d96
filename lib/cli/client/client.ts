import path from 'node:path';
import type { Bridge } from '../../bridge/bridge.ts';
import type { LocalCommand } from '../../bridge/front/local-command.ts';
import { sortCodexArguments } from '../../codex/arguments.ts';
import type { HostCodex } from '../../provision/host-codex.ts';
import { sortExecArguments } from '../../session/exec-arguments.ts';
import { warnOfUnusedModelOptions } from '../../session/provider.ts';
import { openSession, type Purpose } from '../../session/session.ts';
import type { Invocation } from '../../settings/table.ts';
import { warn } from '../../system/dialog.ts';
import { quoteCommand } from '../../system/quote.ts';
import { startInForeground } from '../../system/tether.ts';
import { wholeTurn } from '../../system/whole-turn.ts';
import { withScope } from '../signals.ts';
import { sayLast } from '../terminal/user.ts';
import { startExecClient } from './exec-client.ts';
import { eraseReconnectAdvice } from './exit-summary.ts';
import { TuiNotices } from './tui-notices.ts';

const TOKEN_VARIABLE = 'CODEX_DEVPOD_BRIDGE_TOKEN';

/** One of Codex's own clients, run against a bridge. */
export interface Client extends Purpose {
  /** What `\NAME` does in the TUI. */
  localCommands?: Record<string, LocalCommand>;
  /** Its whole argument list, given the options that connect it and the user's own. */
  commandLine(parts: { connection: string[]; forwarded: string[]; bridge: Bridge }): string[];
}

/** Opens a bridge, runs the client on it with our terminal, and gives the client's exit status. */
export async function runClient(invocation: Invocation, client: Client): Promise<number> {
  const { options, rest } = invocation;
  const codexArgs = sortCodexArguments([...(options['codex-arg'] ?? []), ...rest]);
  const isTui = client.kind === 'tui';
  warnOfUnusedModelOptions(invocation, codexArgs);
  if (!isTui && (codexArgs.approvalPolicy ?? 'never') !== 'never')
    warn('Not using --ask-for-approval: exec has no one to ask, so what the sandbox forbids fails.');
  const { args: clientArgs, amendments } = isTui
    ? { args: codexArgs.clientArgs, amendments: {} }
    : await sortExecArguments(codexArgs.clientArgs);
  return withScope(async (scope) => {
    const notices = isTui ? new TuiNotices() : undefined;
    // Notices are released before the session closes, so that the warnings of its clean-up are printed.
    const { bridge, hostCodex, model } = await openSession(
      options,
      codexArgs,
      { ...client, typed: invocation.typed },
      scope.cleanup,
    ).finally(() => scope.cleanup.add(() => notices?.release()));
    const guestThreads = client.commandLine({ connection: [], forwarded: clientArgs, bridge });
    const admission = await bridge.admit({ localCommands: client.localCommands, amendments, guestThreads });
    scope.cleanup.add(() => {
      const id = bridge.conversations.latestId;
      const effect = admission.tui.isTurnRunning ? ', which has stopped the turn' : '';
      if (id)
        sayLast(
          `The bridge has closed${effect}. To continue this conversation, run:\n${resumeCommand(invocation, id)}`,
        );
    });
    const connection = ['--remote', admission.url, '--remote-auth-token-env', TOKEN_VARIABLE];
    const args = client.commandLine({
      connection,
      forwarded: [...(options.model ? [`--model=${options.model}`] : []), ...clientArgs],
      bridge,
    });
    const cwd = isTui ? await bridge.serveMentions(admission) : bridge.anchor;
    const env = {
      ...bridge.clientEnv,
      ...withoutHostGit(bridge),
      PWD: cwd,
      PATH: clientPath(hostCodex),
      [TOKEN_VARIABLE]: admission.token,
    };
    notices?.showIn(admission.tui);
    const program = (isTui ? startInForeground : startExecClient)(hostCodex.executable, args, { cwd, env });
    const status = await Promise.race([
      scope.attend(program),
      bridge.broken.then((failure) => Promise.reject(failure)),
    ]);
    if (status === 0 && isTui) eraseReconnectAdvice(admission.tui, connection);
    if (status === 0 && !isTui) model.verify?.();
    if (status === 0 && bridge.conversations.latestId) wholeTurn.publish({});
    return status;
  });
}

/** For /review's lists the TUI runs git at the workspace's path on the host, which would obey that project's config. */
function withoutHostGit({ remote, anchor }: Bridge): NodeJS.ProcessEnv {
  return remote.workspace.abilities.isHost ? {} : { GIT_DIR: path.join(anchor, '.git') };
}

/** Shows the TUI its own bubblewrap. Otherwise it asks the user to install one, though nothing runs on the host. */
function clientPath(codex: HostCodex): string {
  return [process.env.PATH, codex.package && path.join(codex.package.folder, 'codex-resources')]
    .filter(Boolean)
    .join(path.delimiter);
}

/** Repeats the typed options that a conversation does not remember and cannot go on without. */
function resumeCommand({ typed }: Invocation, id: string): string {
  const files = (['codex-home', 'fixture'] as const).flatMap((name) =>
    typed[name] ? [`--${name}`, path.resolve(typed[name])] : [],
  );
  const tools = typed['allow-tool'] ? ['--allow-tool', typed['allow-tool'].join(',')] : [];
  const sandbox = typed.sandbox ? ['--sandbox', typed.sandbox] : [];
  return quoteCommand(['codex-devpod', ...files, ...sandbox, ...tools, 'resume', id]);
}
