import type { SandboxMode } from '../codex/sandbox-modes.ts';
import type { Fields } from '../system/fields.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import type { CodexSettings } from './host/checks.ts';
import type { Remote } from './remote/remote.ts';
import { chooseFallback, findSandboxProblem } from './sandbox.ts';

/** What the user asked for in this run. */
export interface PermissionRequest {
  target: WorkspaceTarget;
  sandbox: SandboxMode | undefined;
  approvalPolicy: string | undefined;
}

/** The sandbox and approval fields for every conversation of a bridge. */
export async function choosePermissions(
  { target, sandbox, approvalPolicy }: PermissionRequest,
  settings: CodexSettings,
  remote: Remote,
): Promise<Fields> {
  const approvals = { approvalPolicy: approvalPolicy ?? settings.approval_policy ?? 'on-request' };
  const profile = sandbox ? undefined : settings.default_permissions;
  const mode = sandbox ?? settings.sandbox_mode ?? 'workspace-write';
  const isUnsandboxed = profile ? profile === ':danger-full-access' : mode === 'danger-full-access';
  // Asking for read-only is the answer to the question that a failed probe would raise.
  const problem = isUnsandboxed || sandbox === 'read-only' ? undefined : await findSandboxProblem(remote.server);
  if (problem === undefined) return { ...approvals, ...(profile ? { permissions: profile } : { sandbox: mode }) };
  const fallback = await chooseFallback({
    target,
    problem,
    isRequired: sandbox !== undefined,
  });
  return {
    ...(fallback === 'read-only' ? { approvalPolicy: approvalPolicy ?? 'on-request' } : approvals),
    sandbox: fallback,
  };
}
