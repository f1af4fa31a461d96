import { lastAnswerOf } from '../../conversations/answers.ts';
import type { Conversation } from '../../conversations/index-file.ts';
import { Failure } from '../../system/errors.ts';
import { printAsIs, printJson } from '../output.ts';
import type { Listing } from './listing.ts';

const UNDER_WAY = { working: 'is still working', 'needs-you': 'is waiting for you' };

/** `sessions --answer`. Only a turn that has succeeded gives text, so that a script never takes anything else for it. */
export function printAnswer(listing: Listing, fits: (conversation: Conversation) => boolean, asJson = false): void {
  const [conversation] = listing.catalog.list(fits);
  if (!conversation)
    throw new Failure('no-conversation', 'No conversation fits.', { fix: 'Run `codex-devpod sessions` for the ids.' });
  const state = listing.stateOf(conversation);
  const text = lastAnswerOf(conversation.id);
  const [answer, error] = [state === 'idle' ? text : undefined, state === 'failed' ? text : undefined];
  if (asJson) return printJson({ ...listing.record(conversation), answer: answer ?? null, error: error ?? null });
  if (answer !== undefined) return printAsIs(answer);
  const id = listing.catalog.shortId(conversation.id);
  const problems = {
    ...UNDER_WAY,
    failed: `failed: ${error}`,
    interrupted: 'was interrupted',
    idle: 'left no answer with us',
  };
  throw new Failure('no-answer', `The last turn of ${id} ${problems[state]}${state === 'failed' ? '' : '.'}`, {
    fix: `Open it with \`codex-devpod resume ${id}\`.`,
  });
}
