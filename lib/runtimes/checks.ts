import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';

export interface CheckResult {
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  detail: string;
  fix?: string;
}

export const ok = (detail: string): CheckResult => ({ status: 'ok', detail });
export const skipped = (detail: string): CheckResult => ({ status: 'skipped', detail });
export const warning = (detail: string, fix: string): CheckResult => ({ status: 'warning', detail, fix });
export const NOT_INSTALLED = skipped('not installed');

/** The checks that a runtime adds to `doctor`, by the name of their row. */
export interface RuntimeChecks {
  /** These run whichever workspace is chosen. One that gives undefined has no row. */
  hostChecks?: Record<string, () => Promise<CheckResult | undefined>>;
  /** These run before a workspace of this runtime is opened. */
  targetChecks?: Record<string, (target: WorkspaceTarget) => Promise<CheckResult>>;
  workspaceChecks?: Record<string, (workspace: Workspace, target: WorkspaceTarget) => Promise<CheckResult>>;
}
