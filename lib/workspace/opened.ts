import type { Workspace, WorkspaceTarget } from './workspace.ts';

export type OpenListener = (target: WorkspaceTarget, workspace: Workspace) => void;

let listener: OpenListener | undefined;

/** Sets the listener for workspaces with their own git directory. It keeps git exchanged after a run has ended. */
export function onOwnGitOpened(given: OpenListener): void {
  listener = given;
}

/** Tells the listener of an open. The current caller must be the one that opened the workspace. */
export function noteOpened(target: WorkspaceTarget, workspace: Workspace): void {
  if (workspace.ownGit) listener?.(target, workspace);
}
