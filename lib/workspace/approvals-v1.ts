import { ifPossible } from '../system/if-possible.ts';
import { shown } from '../system/printable.ts';
import { type Approval, distinctApprovals, type StoredApproval } from './approvals.ts';

// Version 1 of workspace.json stored each approval as the sentence that the user was shown. These patterns are that
// format, and must not follow `approvalText`. Each starts with our own words, so no path or command can pick the kind.

const FROM_HOST = 'from the host(, which gives control of the container engine)?';
const UNCHECKED = 'with any privileges that it asks for, which could not be checked';
const SHARED_RISKS = 'where it can read credentials, destroy history and make git run commands';

/** A pattern's groups are the record's fields. `escaped` names the field that went through `shown`. */
const FORMS: [kind: Approval['kind'], pattern: string, escaped?: string][] = [
  ['variable', 'read the host variable (?<name>.*)'],
  ['mount', `mount (?<path>/.*) ${FROM_HOST}`, 'path'],
  ['read', `read (?<path>/.*) ${FROM_HOST}`, 'path'],
  ['run-option', 'run with (?<option>.*)', 'option'],
  ['build-option', 'build with (?<option>.*)', 'option'],
  ['host-command', 'run on the host: (?<command>.*)', 'command'],
  ['host-script', 'run the script (?<file>.*) on the host \\(contents (?<digest>\\w+)\\)', 'file'],
  ['compose-setting', 'use the Compose setting (?<key>\\w+): (?<value>.*)', 'value'],
  ['unchecked-compose', 'start Compose files that could not be checked in full \\(contents (?<digest>\\w+)\\)'],
  ['unchecked-build', `run the image that it builds ${UNCHECKED}`],
  ['unchecked-image', `run the image (?<name>.*) ${UNCHECKED}`, 'name'],
  ['unchecked-feature', `run the Feature (?<name>.*) ${UNCHECKED}`, 'name'],
  ['shared-git', `use this machine's \\.git \\(--git shared\\), ${SHARED_RISKS}`],
  ['port', 'publish the port (?<port>.*) on the host'],
  // Either field of a credential may hold the words between the two, so each has a greedy and a lazy pattern.
  ['git-credential', 'read the git credential (?<key>.*) in (?<file>/.*)'],
  ['git-credential', 'read the git credential (?<key>.*?) in (?<file>/.*)'],
  ['build-credential', 'build from (?<context>/.*), whose \\.git/config has a credential in (?<key>.*)', 'context'],
  ['build-credential', 'build from (?<context>/.*?), whose \\.git/config has a credential in (?<key>.*)', 'context'],
];

/** Where version 1 had one sentence for two things, it allowed both, so the sentence gives a record for each. */
export function approvalsInSentence(sentence: string): StoredApproval[] {
  // A file stays at version 1 until an answer changes, and compiling every pattern would slow each start.
  const forms = FORMS.filter(([, pattern]) => sentence.startsWith(pattern.replace(/[(\\].*/, '')));
  const approvals = forms.flatMap(([kind, pattern, escaped]) => {
    const match = new RegExp(`^${pattern}$`, 's').exec(sentence);
    const approval = { kind, ...match?.groups } as Approval;
    if (!match || !escaped) return match ? [approval] : [];
    const values = valuesShownAs(match.groups?.[escaped] ?? '', escaped === 'command' || escaped === 'value');
    return values.map((value) => ({ ...approval, [escaped]: value }));
  });
  return approvals.length > 0 ? distinctApprovals(approvals) : [{ kind: 'unknown', sentence }];
}

/** `shown` gives the same for a line break as for the text `\u{a}`, and for a list as for the text of its JSON. */
function valuesShownAs(stored: string, mayBeJson: boolean): unknown[] {
  const unescaped = stored.replaceAll(/\\u\{([\da-f]+)\}/g, (escape, code: string) => {
    const character = ifPossible(() => String.fromCodePoint(Number.parseInt(code, 16)));
    return character && shown(character) === escape ? character : escape;
  });
  const texts = [...new Set([unescaped, stored])];
  const parsed = mayBeJson ? texts.map((text) => ifPossible((): unknown => JSON.parse(text))) : [];
  return [...parsed, ...texts].filter((value) => value !== undefined && shown(value) === stored);
}
