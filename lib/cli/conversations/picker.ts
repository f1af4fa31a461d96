import type { Conversation } from '../../conversations/index-file.ts';
import { canAsk } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import type { Choice } from '../../system/user.ts';
import type { Invocation } from '../command.ts';
import { search } from '../terminal/questions.ts';
import { Listing, take } from './listing.ts';
import { workspacesHere, workspacesMeant } from './workspace-filter.ts';

/** Nobody scrolls through more choices than this. A search still looks at every conversation. */
const MOST_CHOICES = 200;
/** The prompt's own frame and marker, and the margin that it keeps. */
const FRAME_COLUMNS = 18;

/** Asks which conversation to continue. Those of this workspace come first, and a typed workspace hides the rest. */
export async function pickConversation({ options, typed }: Invocation): Promise<Conversation> {
  if (!canAsk()) {
    throw usageFailure(
      'There is no terminal on which to pick a conversation.',
      'Give an id from `codex-devpod sessions`, or --last. For one unattended turn, use `exec --session-id ID`.',
    );
  }
  const listing = new Listing();
  const isNarrowed = typed.workspace !== undefined;
  const here = await (isNarrowed ? workspacesMeant : workspacesHere)(listing, options);
  const all = new Map<string, Conversation>();
  const find = (text: string): Conversation[] => {
    const matches = listing.matcher(text);
    const among = (isHere: boolean): Conversation[] =>
      take(
        listing.byNeed((one) => here.has(one.workspace) === isHere && matches(one)),
        MOST_CHOICES,
      );
    return [...among(true), ...(isNarrowed ? [] : among(false))];
  };
  if (find('').length === 0) throw noConversations(isNarrowed ? typed.workspace : undefined);

  // The prompt asks again each time that it draws.
  let latest: { text: string; choices: Choice<string>[] } | undefined;
  const id = await search('Resume which conversation?', (text, columns) => {
    if (latest?.text === text) return latest.choices;
    const found = find(text);
    for (const conversation of found) all.set(conversation.id, conversation);
    const [, ...lines] = listing.table(found, columns - FRAME_COLUMNS);
    latest = { text, choices: found.map(({ id }, index) => ({ value: id, label: lines[index] ?? id })) };
    return latest.choices;
  });
  return all.get(id) as Conversation;
}

export function noConversations(workspaceName: string | undefined): Failure {
  const where = workspaceName === undefined ? '' : ` in ${workspaceName}`;
  return new Failure('no-conversation', `There is no conversation to resume${where}.`, {
    fix: `Run \`codex-devpod\` to begin one${where && ", or `codex-devpod resume` to pick another workspace's"}.`,
  });
}
