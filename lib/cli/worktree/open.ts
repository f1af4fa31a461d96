import { locateConversation } from '../../session/resume.ts';
import type { Invocation } from '../command.ts';
import { command as resume } from '../conversations/resume.ts';
import { run as openTui } from '../tui.ts';
import { inWorktree, nameIn } from './select.ts';

export async function run(invocation: Invocation): Promise<number | void> {
  const name = nameIn(invocation, 'open');
  const [, id] = invocation.operands;
  // A mistyped id must not leave a worktree behind.
  if (id !== undefined) locateConversation(id, { settings: {}, typed: { workspace: '.' } });
  const moved = await inWorktree(invocation, name, true);
  return id === undefined ? openTui({ ...moved, operands: [] }) : resume.run({ ...moved, operands: [id] });
}
