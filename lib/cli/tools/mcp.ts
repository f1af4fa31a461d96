import { serveOverStdio } from '../../../mcp/frame/stdio.ts';
import { allowedTools, packsNamed } from '../../../mcp/packs/choice.ts';
import { packNames } from '../../../mcp/packs/registry.ts';
import { sortCodexArguments } from '../../codex/arguments.ts';
import { runScript } from '../../link/link.ts';
import { localTarget } from '../../runtimes/local/target.ts';
import { selectWorkspace } from '../../runtimes/select.ts';
import { type AgentSession, authorityOf } from '../../session/agent-authority.ts';
import { hostFoldersOf } from '../../session/host-folders.ts';
import { requestOf } from '../../session/session.ts';
import { placeIn } from '../../session/tool-files.ts';
import type { Invocation } from '../../settings/table.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { withUser } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { type WorkspacePath, workspacePath } from '../../system/paths.ts';
import { guardWorkspace } from '../../workspace/planted/guard.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { withScope } from '../signals.ts';

interface Opened {
  workspace: Workspace;
  directory: WorkspacePath;
}

/** The terminal, if there is one, is the client's. */
const NO_QUESTIONS = { canAsk: () => false };

export function run(invocation: Invocation): Promise<number> {
  return withScope(({ cleanup }) => withUser(NO_QUESTIONS, () => serve(invocation, cleanup)));
}

async function serve({ options: given, typed, operands }: Invocation, cleanup: Cleanup): Promise<number> {
  const tools = packNames(operands);
  if (tools.length === 0) {
    const fix = "Run `codex-devpod tools` for the names, or `codex-devpod mcp help` for Codex's own commands.";
    throw usageFailure('Name the packs to serve, or all.', fix);
  }
  const options = { ...given, tools, sandbox: given.sandbox ?? 'workspace-write' };
  const isChosen = options.workspace !== undefined || typed.runtime !== undefined;
  const target = isChosen
    ? await selectWorkspace(requestOf(options))
    : localTarget({ runtime: 'local', workdir: typed.workdir });
  const codexArgs = sortCodexArguments([]);
  const session: AgentSession = { options, codexArgs, target, permissions: () => ({ sandbox: options.sandbox }) };

  let opened: Opened | undefined;
  let problem: unknown = new Error('The workspace is not open.');
  let opening: Promise<unknown> | undefined;
  const openFiles = (): Promise<unknown> =>
    (opening ??= withUser(NO_QUESTIONS, () => open(session, cleanup)).then(
      (result) => (opened = result),
      // Only a call that uses a file fails for it, and the next one tries again.
      (error: unknown) => ([problem, opening] = [error, undefined]),
    ));
  if (target.abilities.isHost) await openFiles();

  await serveOverStdio(packsNamed(tools), {
    workspace: target,
    settings: options,
    openFiles,
    fileAccessOf({ sandbox }) {
      if (!opened) throw problem;
      return placeIn(opened, session, sandbox);
    },
    hostFolders: () => hostFoldersOf(target, opened?.workspace),
    authorityOf({ sandbox }) {
      if (isChosen) return authorityOf(session, sandbox);
      throw new Failure('agent-limit', 'A trigger made here would run Codex on the host.', {
        fix: 'Ask the user to add `-w .` to the command of this server.',
      });
    },
    allowedTools: await allowedTools(options),
    cleanup,
  });
  return 0;
}

async function open({ target }: AgentSession, cleanup: Cleanup): Promise<Opened> {
  const workspace = await guardWorkspace(target, cleanup).target.open({ mayStart: true });
  cleanup.add(() => workspace.link.close());
  if (workspace.directory) return { workspace, directory: workspace.directory };
  // What an SSH user's start-up files print comes first.
  const { stdout, stderr } = await runScript(workspace.link, { text: 'echo; pwd' });
  const [, directory] = /\n(\/.*)\n$/.exec(stdout) ?? [];
  if (directory) return { workspace, directory: workspacePath(directory) };
  throw new Failure('no-directory', `Cannot tell the directory of ${target.name}. ${stderr}`.trim(), {
    fix: 'Name it with --workdir.',
  });
}
