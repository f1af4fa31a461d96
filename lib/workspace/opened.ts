import type { Workspace, WorkspaceTarget } from './workspace.ts';

export type OpenListener = (target: WorkspaceTarget, workspace: Workspace) => void;

let listener: OpenListener | undefined;

/** Names the one part of this process that sees to it that git stays exchanged once a run has ended. */
export function onOwnGitOpened(given: OpenListener): void {
  listener = given;
}

/** Call it as the caller that has opened the workspace. */
export function noteOpened(target: WorkspaceTarget, workspace: Workspace): void {
  if (workspace.ownGit) listener?.(target, workspace);
}
