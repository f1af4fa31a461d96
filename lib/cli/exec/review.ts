import type { ReviewTarget } from '../../codex/protocol.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Definition, Invocation } from '../command.ts';
import { readPipedText } from '../piped-input.ts';
import { ONE_TURN, runTurn, turnSpecOf } from './turn.ts';

export const command: Definition = {
  ...ONE_TURN,
  remark: 'With no option and no prompt, it reviews the uncommitted changes. - reads the prompt from stdin.',
  options: ['review-uncommitted', 'base', 'commit', 'title', ...ONE_TURN.options],
  run,
};

async function run(invocation: Invocation): Promise<number> {
  const chosen = targetOf(invocation.options);
  const [given] = invocation.operands;
  const prompt = (given === '-' ? await readPipedText() : given)?.trim();
  if (prompt === '') throw usageFailure("The review's prompt is empty.", 'Say what to look at, or leave it out.');
  const review = chosen
    ? { target: chosen, focus: prompt }
    : { target: prompt ? ({ type: 'custom', instructions: prompt } as const) : UNCOMMITTED };
  // `codex exec` needs a prompt, which it only prints.
  return runTurn({ ...turnSpecOf(invocation), review, prompt: ['Review the changes.'] }, invocation);
}

const UNCOMMITTED: ReviewTarget = { type: 'uncommittedChanges' };

function targetOf({
  'review-uncommitted': isUncommitted,
  base,
  commit,
  title,
}: Invocation['options']): ReviewTarget | undefined {
  const targets: ReviewTarget[] = isUncommitted ? [UNCOMMITTED] : [];
  if (base !== undefined) targets.push({ type: 'baseBranch', branch: base });
  if (commit !== undefined) targets.push({ type: 'commit', sha: commit, title: title ?? null });
  else if (title !== undefined) throw usageFailure('--title names the commit of --commit.', 'Leave it out.');
  if (targets.length > 1)
    throw usageFailure('A review takes one of --uncommitted, --base and --commit.', 'Choose one.');
  return targets[0];
}
