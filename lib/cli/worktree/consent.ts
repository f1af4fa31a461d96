import { canAsk, confirm, warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { shown } from '../../system/printable.ts';
import { liveConversations } from '../../worktree/activity.ts';
import type { Finding } from '../../worktree/losses.ts';

const ITEMS_SHOWN = 10;

export function liveFindings(folder: string): Finding[] {
  const items = liveConversations(folder);
  return items.length > 0 ? [{ what: 'Live conversations', items, remedy: 'Leave Codex there first.' }] : [];
}

/** Lists what `action` would end or lose, and throws unless the user agrees. */
export async function getConsent(action: string, findings: Finding[], yes = false): Promise<void> {
  if (findings.length === 0) return;
  const notice = `${action} would cost:${listed(findings)}`;
  if (!yes && !canAsk())
    throw new Failure('not-confirmed', notice, { fix: `${remedies(findings)}\nOr accept that with --yes.` });
  warn(yes ? `${notice}\nAccepted by --yes.` : notice);
  if (!yes && !(await confirm('Go on?'))) throw new Failure('cancelled', 'Cancelled.', { fix: 'Nothing was changed.' });
}

export function listed(findings: Finding[]): string {
  const lines = findings.flatMap(({ what, items }) => [
    `\n  ${what}:`,
    ...items.slice(0, ITEMS_SHOWN).map((item) => `\n    ${shown(item)}`),
    items.length > ITEMS_SHOWN ? `\n    and ${items.length - ITEMS_SHOWN} more` : '',
  ]);
  return lines.join('');
}

export function remedies(findings: Finding[]): string {
  return [...new Set(findings.map(({ remedy }) => remedy))].join('\n');
}
