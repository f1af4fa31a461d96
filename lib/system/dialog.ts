import { actFor, caller } from './caller.ts';
import { NOBODY, type User } from './user.ts';

// Short forms for the current caller's `User`, which describes each of them.
export const note: User['note'] = (message) => caller().user.note(message);
export const announce: User['announce'] = (message) => caller().user.announce(message);
export const warn: User['warn'] = (message) => caller().user.warn(message);
export const withProgress: User['withProgress'] = (title, work) => caller().user.withProgress(title, work);
export const assumesYes = (): boolean => caller().user.assumesYes;
export const canAsk: User['canAsk'] = () => caller().user.canAsk();
export const confirm: User['confirm'] = (question) => caller().user.confirm(question);
export const choose: User['choose'] = (question, choices) => caller().user.choose(question, choices);
export const askText: User['askText'] = (question, options) => caller().user.askText(question, options);

/** Runs `work` with some of the ways to reach the user replaced. */
export function withUser<Result>(changes: Partial<User>, work: () => Result): Result {
  const current = caller();
  return actFor({ ...current, user: { ...current.user, ...changes } }, work);
}

/** Work in the background asks nothing. Nor does `--yes` apply, which covers only what the command asked for. */
export function unattended<Result>(work: () => Result): Result {
  return withUser({ canAsk: () => false, assumesYes: false }, work);
}

/** Work that runs while Codex has the terminal prints nothing either. */
export function silently<Result>(work: () => Result): Result {
  return withUser(NOBODY, work);
}
