import { vi } from 'vitest';
import { terminalCaller } from '../../lib/cli/terminal/user.ts';
import { setProcessCaller } from '../../lib/system/caller.ts';
import { withUser } from '../../lib/system/dialog.ts';

const terminal = terminalCaller();

/** The user of the code that a test calls directly. Messages go to stderr, and nobody answers until a test says so. */
export const user = {
  ...terminal.user,
  note: vi.fn(terminal.user.note),
  warn: vi.fn(terminal.user.warn),
  canAsk: vi.fn(() => false),
  confirm: vi.fn(),
  askText: vi.fn(),
};
setProcessCaller({ ...terminal, user });

/** Gives `work` its open options, for a user who did or did not pass `--yes`. */
export function withYes({ yes = false, mayStart = true }, work) {
  return withUser({ assumesYes: yes }, () => work({ mayStart }));
}
