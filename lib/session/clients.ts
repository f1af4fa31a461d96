const UNATTENDED_PATIENCE_MS = 5 * 60_000;

/** How a session differs with the kind of client that it is for. */
export interface ClientKind {
  /** The name to which Codex credits the conversations. */
  name: 'codex-tui' | 'codex_exec';
  /** Who gets an approval request: a person, a client that declines and records it, or nobody. */
  approver: 'person' | 'record' | 'nobody';
  /** How long an outage of the link may last before the session ends, unless the workspace waits for longer. */
  patienceMs: number;
  /** The session works in the background: `sessions` does not list it, and it leaves the project's ports alone. */
  isBackground: boolean;
  /** A turn goes on when its client has gone, unless the client says otherwise. */
  outlivesClient: boolean;
  /** As in plain Codex, only `exec` signs in with `CODEX_API_KEY`. */
  takesApiKey?: boolean;
}

const EXEC = { name: 'codex_exec', patienceMs: UNATTENDED_PATIENCE_MS, isBackground: false } as const;

export const CLIENTS = {
  // Someone at the TUI can decide for themselves when to give up.
  tui: { name: 'codex-tui', approver: 'person', patienceMs: Infinity, isBackground: false, outlivesClient: true },
  exec: { ...EXEC, approver: 'nobody', outlivesClient: false, takesApiKey: true },
  // The person comes later, with `resume`.
  detached: { ...EXEC, approver: 'person', outlivesClient: true, takesApiKey: true },
  editor: { ...EXEC, approver: 'person', patienceMs: Infinity, outlivesClient: true },
  runs: { ...EXEC, approver: 'record', isBackground: true, outlivesClient: false },
  // The person answers with `task approve`, or in a TUI that joins.
  task: { ...EXEC, approver: 'person', isBackground: true, outlivesClient: false },
} satisfies Record<string, ClientKind>;
