import { parseRule, RULE_EXAMPLE, ruleText } from '../settings/host-rules.ts';
import { forbidReuse } from '../system/caller.ts';
import { canAsk, confirm, note, warn } from '../system/dialog.ts';
import { shown } from '../system/printable.ts';
import { LISTS, readRules, rulesFile, storeRules } from './stored-rules.ts';

const MOST_SUGGESTIONS = 100;

/** Asks once about each host that the project suggests. The agent can edit that list, so --yes is no answer. */
export async function offerSuggestions(suggested: string[], folder: string, name: string): Promise<void> {
  const file = rulesFile(folder);
  const known = [file, rulesFile(undefined)]
    .map(readRules)
    .flatMap((rules) => LISTS.flatMap((list) => rules[list] ?? []));
  if (suggested.length > MOST_SUGGESTIONS) warn(`Only the first ${MOST_SUGGESTIONS} entries of "allowHosts" count.`);
  const rules = suggested.slice(0, MOST_SUGGESTIONS).flatMap((text) => {
    const rule = parseRule(text);
    if (!rule) warn(`"${shown(text)}" in "allowHosts" is skipped: it is not ${RULE_EXAMPLE}.`);
    return rule ? ruleText(rule) : [];
  });
  const fresh = [...new Set(rules)].filter((rule) => !known.includes(rule));
  if (fresh.length === 0) return;
  note(`${name} suggests that its container may reach:${fresh.map((rule) => `\n  ${rule}`).join('')}`);
  if (canAsk()) return storeRules(file, fresh, (await confirm('Allow these, from now on?')) ? 'accepted' : 'declined');
  forbidReuse();
  note('They are not allowed yet. Answer once in a terminal, or use `codex-devpod network allow`.');
}
