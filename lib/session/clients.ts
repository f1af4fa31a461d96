const UNATTENDED_PATIENCE_MS = 5 * 60_000;

/** How a session differs with the kind of client that it is for. */
export interface ClientKind {
  /** The name to which Codex credits the conversations. */
  name: 'codex-tui' | 'codex_exec';
  /** Who gets an approval request: a person, a client that declines and records it, or nobody. */
  approver: 'person' | 'record' | 'nobody';
  /** How long an outage of the link may last before the session ends. */
  patienceMs: number;
  /** The session works in the background: `sessions` does not list it, and it leaves the project's ports alone. */
  isBackground: boolean;
}

export const CLIENTS = {
  // Someone at the TUI can decide for themselves when to give up.
  tui: { name: 'codex-tui', approver: 'person', patienceMs: Infinity, isBackground: false },
  exec: { name: 'codex_exec', approver: 'nobody', patienceMs: UNATTENDED_PATIENCE_MS, isBackground: false },
  runs: { name: 'codex_exec', approver: 'record', patienceMs: UNATTENDED_PATIENCE_MS, isBackground: true },
} satisfies Record<string, ClientKind>;
