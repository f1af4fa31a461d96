import type { Conversation } from '../../conversations/index-file.ts';
import { FILTER_SETTINGS } from '../../settings/uses.ts';
import { note, warn } from '../../system/dialog.ts';
import { damagedRecords } from '../../workspace/memory.ts';
import type { Definition, Invocation } from '../command.ts';
import { printAsIs, printJson } from '../output.ts';
import { Listing, take } from './listing.ts';

const SHOWN = 30;

export const command: Definition = {
  settings: FILTER_SETTINGS,
  options: ['json', 'all', 'answer'],
  onlyFindsWorktree: true,
  mostOperands: Infinity,
  readsRest: true,
  run,
};

async function run({ options, typed, operands, rest }: Invocation): Promise<void> {
  for (const { message, fix } of damagedRecords()) warn(`${message} ${fix}`);
  const listing = new Listing();
  const search = [...operands, ...rest].join(' ');
  const matches = listing.matcher(search);
  const keys =
    typed.workspace === undefined
      ? undefined
      : await (await import('./workspace-filter.ts')).workspacesMeant(listing, options);
  const fits = (one: Conversation): boolean => (keys?.has(one.workspace) ?? true) && matches(one);
  if (options.answer) return (await import('./answer.ts')).printAnswer(listing, fits, options.json);
  const found = listing.byNeed(fits);
  if (options.json) return printJson(Array.from(found, (one) => listing.record(one)));
  const limit = options.all ? Infinity : SHOWN;
  const latest = take(found, limit + 1);
  if (latest.length === 0) {
    note(search || keys ? 'No conversation fits.' : 'There are no conversations yet. Run `codex-devpod` in a project.');
    return;
  }
  printAsIs(listing.table(latest.slice(0, limit), process.stdout.columns || Infinity).join('\n'));
  if (latest.length > limit) note(`These are the latest ${SHOWN}. For older ones, add words to search for, or --all.`);
}
