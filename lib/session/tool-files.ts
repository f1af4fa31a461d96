import path from 'node:path';
import type { CallOrigin } from '../../mcp/frame/tool.ts';
import type { FileAccess } from '../../mcp/frame/workspace-files.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { configPath, homeFolder, statePath, type WorkspacePath } from '../system/paths.ts';
import { isReachableFrom } from '../system/reach.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { type AgentSession, sandboxOf } from './agent-authority.ts';

export interface OpenedWorkspace {
  workspace: Workspace;
  directory: WorkspacePath;
  codex?: string;
}

/** Where a call's paths lead. Throws if the call may not use the workspace's files. */
export function fileAccessIn(
  { workspace, directory, codex }: OpenedWorkspace,
  session: AgentSession,
  call: CallOrigin,
): FileAccess {
  const sandbox = sandboxOf(session, call);
  if (!sandbox) {
    const message = 'This session has custom permissions, which tools cannot apply to files.';
    throw new Failure('agent-limit', message, { fix: 'Use a shell command.' });
  }
  if (workspace.abilities.isHost) refuseOurOwnFiles(directory, session.settings['codex-home']);
  return { link: workspace.link, directory, sandbox, codex };
}

/** These folders hold the keys, the login, and scripts that run on the host. */
function refuseOurOwnFiles(directory: string, codexHome = caller().env.CODEX_HOME): void {
  const folders = [
    statePath(),
    path.join(homeFolder(), '.codex'),
    ...(codexHome ? [codexHome] : []),
    configPath('mcp'),
  ];
  const held = folders.find((folder) => isReachableFrom(directory, folder));
  if (!held) return;
  throw new Failure('agent-limit', `Tools may not use the files in ${directory}, because it holds ${held}.`, {
    fix: "Ask the user to start in a project's folder, or to name one with -w.",
  });
}
