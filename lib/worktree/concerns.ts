import { canAsk, confirm, warn } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { shown } from '../system/printable.ts';
import { firstFew } from '../system/wording.ts';
import { liveConversations } from './activity.ts';

const ITEMS_SHOWN = 10;

/** Something that closing or stopping a worktree would lose or disturb. */
export interface Concern {
  what: string;
  items: string[];
  remedy: string;
}

export function isFound({ items }: Concern): boolean {
  return items.length > 0;
}

export async function liveConcerns(folder: string): Promise<Concern[]> {
  const items = await liveConversations(folder);
  return items.length > 0
    ? [{ what: 'Live conversations', items, remedy: 'Leave Codex there first, and let its turns end.' }]
    : [];
}

/** Lists what `action` would end or lose, and throws unless the user agrees. */
export async function getConsent(action: string, concerns: Concern[], yes = false): Promise<void> {
  if (concerns.length === 0) return;
  const notice = `${action} would cost:${concernsText(concerns)}`;
  if (!yes && !canAsk())
    throw new Failure('not-confirmed', notice, { fix: `${remedies(concerns)}\nOr accept that with --yes.` });
  warn(yes ? `${notice}\nAccepted by --yes.` : notice);
  if (!yes && !(await confirm('Go on?'))) throw new Failure('cancelled', 'Cancelled.', { fix: 'Nothing was changed.' });
}

export function concernsText(concerns: Concern[]): string {
  const itemLines = (items: string[]): string[] => firstFew(items, ITEMS_SHOWN).map((item) => `\n    ${shown(item)}`);
  return concerns.flatMap(({ what, items }) => [`\n  ${what}:`, ...itemLines(items)]).join('');
}

export function remedies(concerns: Concern[]): string {
  return [...new Set(concerns.map(({ remedy }) => remedy))].join('\n');
}
