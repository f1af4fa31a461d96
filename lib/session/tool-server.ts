import { serveOverStdio } from '../../mcp/frame/stdio.ts';
import { allowedTools, packsNamed } from '../../mcp/packs/choice.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import { runReporting } from '../link/reports.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import { workspacePath } from '../system/paths.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { type AgentSession, authorityOf } from './agent-authority.ts';
import { hostFoldersOf } from './host-folders.ts';
import type { SessionSpec } from './spec.ts';
import { fileAccessIn, type OpenedWorkspace } from './tool-files.ts';
import { openWorkspace, selectTarget } from './workspace.ts';

/** A session with no Codex, which serves the spec's packs to another MCP client until that client leaves. */
export async function serveToolsOverStdio(
  { settings: given, typed = {} }: SessionSpec,
  cleanup: Cleanup,
): Promise<void> {
  const settings = { sandbox: 'workspace-write' as const, ...given };
  const isChosen = settings.workspace !== undefined || typed.runtime !== undefined;
  const target = await selectTarget(
    isChosen ? { settings, typed } : { settings: { runtime: 'local', workdir: typed.workdir } },
  );
  const permissionsOf = (): Fields => ({ sandbox: settings.sandbox });
  const session: AgentSession = { settings, codexArgs: sortCodexArguments([]), target, permissionsOf };

  let opened: OpenedWorkspace | undefined;
  let problem: unknown = new Error('The workspace is not open.');
  let opening: Promise<unknown> | undefined;
  const openFiles = (): Promise<unknown> =>
    (opening ??= open(target, cleanup).then(
      (result) => (opened = result),
      // Only a call that uses a file fails for this, and the next call tries again.
      (error: unknown) => ([problem, opening] = [error, undefined]),
    ));
  if (target.abilities.isHost) await openFiles();

  await serveOverStdio(packsNamed(settings.tools ?? []), {
    workspace: target,
    settings,
    openFiles,
    fileAccessOf(call) {
      if (!opened) throw problem;
      return fileAccessIn(opened, session, call);
    },
    hostFolders: () => hostFoldersOf(target, opened?.workspace),
    authorityOf(call) {
      if (isChosen) return authorityOf(session, call);
      throw new Failure('agent-limit', 'A trigger made here would run Codex on the host.', {
        fix: 'Ask the user to add `-w .` to the command of this server.',
      });
    },
    allowedTools: await allowedTools(settings),
    cleanup,
  });
}

async function open(target: WorkspaceTarget, cleanup: Cleanup): Promise<OpenedWorkspace> {
  const workspace = await openWorkspace(target, cleanup);
  if (workspace.directory) return { workspace, directory: workspace.directory };
  const { reports, stderr } = await runReporting(workspace.link, { text: 'report directory "$PWD"' });
  if (reports.directory) return { workspace, directory: workspacePath(reports.directory) };
  throw new Failure('no-directory', `Cannot tell the directory of ${target.name}. ${stderr}`.trim(), {
    fix: 'Name it with --workdir.',
  });
}
