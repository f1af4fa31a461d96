/** From the narrowest to the widest. */
export const SANDBOX_MODES = ['read-only', 'workspace-write', 'danger-full-access'] as const;
export type SandboxMode = (typeof SANDBOX_MODES)[number];

/** Codex's built-in permission profiles, in the order of `SANDBOX_MODES`. */
const PROFILES = [':read-only', ':workspace', ':danger-full-access'];

/** The place of a sandbox or a permission profile among `SANDBOX_MODES`, or -1 for a custom profile. */
export function rankOf({ permissions, sandbox }: { permissions?: unknown; sandbox?: unknown }): number {
  return SANDBOX_MODES.findIndex((mode, rank) => (permissions ? permissions === PROFILES[rank] : sandbox === mode));
}
