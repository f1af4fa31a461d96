import type { SandboxPolicy, ThreadSettingsUpdateParams } from '../codex/protocol.ts';
import { rankOf, type SandboxMode } from '../codex/sandbox-modes.ts';
import type { Fields } from '../system/fields.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import type { CodexSettings } from './host/checks.ts';
import type { Remote } from './remote/remote.ts';
import { chooseFallback, findSandboxProblem } from './sandbox.ts';

const POLICY_MODES: Record<SandboxPolicy['type'], SandboxMode> = {
  readOnly: 'read-only',
  workspaceWrite: 'workspace-write',
  dangerFullAccess: 'danger-full-access',
  externalSandbox: 'danger-full-access',
};

/** What the user asked for in this run. */
export interface PermissionRequest {
  target: WorkspaceTarget;
  sandbox: SandboxMode | undefined;
  /** If `sandbox` cannot start, the run goes on as one that named none would. */
  acceptsFallback?: boolean;
  approvalPolicy: string | undefined;
}

/** The sandbox and approval fields that each client of a bridge starts with. */
export async function choosePermissions(
  { target, sandbox, acceptsFallback, approvalPolicy }: PermissionRequest,
  settings: CodexSettings,
  remote: Remote,
): Promise<Fields> {
  const approvals = { approvalPolicy: approvalPolicy ?? settings.approval_policy ?? 'on-request' };
  const profile = sandbox ? undefined : settings.default_permissions;
  const mode = sandbox ?? settings.sandbox_mode ?? 'workspace-write';
  const isUnsandboxed = profile ? profile === ':danger-full-access' : mode === 'danger-full-access';
  // A user who named read-only needs no probe, since that is also a fallback for a sandbox that cannot start.
  const problem = isUnsandboxed || sandbox === 'read-only' ? undefined : await findSandboxProblem(remote.server);
  if (problem === undefined) return { ...approvals, ...(profile ? { permissions: profile } : { sandbox: mode }) };
  // The gate takes the place of a sandbox that lets commands write, and not of a narrower one that the user chose.
  const workspace = (profile ? profile === ':workspace' : mode === 'workspace-write') ? remote.workspace : undefined;
  const isRequired = sandbox !== undefined && !acceptsFallback;
  const fallback = await chooseFallback({ target, workspace, problem, isRequired });
  return {
    ...(fallback === 'read-only' ? { approvalPolicy: approvalPolicy ?? 'on-request' } : approvals),
    sandbox: fallback,
  };
}

/** The sandbox and approval fields after a change that Codex has accepted. */
export function changedPermissions(before: Fields, change: Omit<ThreadSettingsUpdateParams, 'threadId'>): Fields {
  const { permissions, sandboxPolicy } = change;
  const sandbox = sandboxPolicy ? { sandbox: POLICY_MODES[sandboxPolicy.type] } : before;
  return {
    ...(permissions ? { permissions } : sandbox),
    approvalPolicy: change.approvalPolicy ?? before.approvalPolicy,
  };
}

/** The permissions with the narrowest sandbox. A custom profile counts as narrowest, since its reach is unknown. */
export function narrowest(first: Fields, ...others: Fields[]): Fields {
  return others.reduce((least, other) => (rankOf(other) < rankOf(least) ? other : least), first);
}
