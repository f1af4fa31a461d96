import { assumesYes, canAsk, confirm, note, warn } from '../system/dialog.ts';
import { shown } from '../system/printable.ts';
import { folderKey, recall, remember } from '../workspace/memory.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';

/**
 * The `forwardPorts` that may be opened, each once. The ports at a project's first session come from its authors. A port
 * that is added later may come from the agent, and needs the user's consent.
 */
export async function allowedPorts(
  target: WorkspaceTarget,
  { forwardPorts = [], hostFolder }: Workspace,
  { asksAgain, skipsProjectPorts }: { asksAgain: boolean; skipsProjectPorts: boolean },
): Promise<string[]> {
  const key = hostFolder === undefined ? target.key : folderKey(hostFolder);
  const listed = [...new Set(forwardPorts.map((port) => String(port).trim()))];
  const { allowed, refused } = recall(key).ports ?? { allowed: listed, refused: [] };
  const ports = { allowed, refused: asksAgain ? [] : refused };
  const added = listed.filter((port) => !allowed.includes(port) && !ports.refused.includes(port));
  if (added.length > 0 && !skipsProjectPorts) {
    const answer = await ask(target.name, added);
    if (answer) ports[answer] = [...ports[answer], ...added];
  }
  remember(key, { ports });
  if (skipsProjectPorts) return [];
  const declined = listed.filter((port) => ports.refused.includes(port));
  if (declined.length > 0)
    note(`Not forwarding ${declined.map(shown).join(', ')}, as you answered. --ask-again changes that.`);
  return listed.filter((port) => ports.allowed.includes(port));
}

async function ask(name: string, added: string[]): Promise<'allowed' | 'refused' | undefined> {
  const change = `The "forwardPorts" of ${name} have gained ${added.map(shown).join(', ')}.`;
  if (assumesYes()) {
    note(`${change} Allowed by --yes.`);
    return 'allowed';
  }
  if (!canAsk()) {
    warn(`${change} What is new is not forwarded until you allow it with --yes.`);
    return undefined;
  }
  note(change);
  return (await confirm('Forward what is new, now and from now on?')) ? 'allowed' : 'refused';
}
