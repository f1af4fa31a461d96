import { isatty } from 'node:tty';
import { inOwnWorkspace } from '../session/resume.ts';
import { usesService } from '../settings/uses-service.ts';
import { SESSION_SETTINGS } from '../settings/uses.ts';
import { Cleanup } from '../system/cleanup.ts';
import { announce, choose, warn, withUser } from '../system/dialog.ts';
import { adviceOf, Failure, fallbackOn, hasCode, usageFailure } from '../system/errors.ts';
import type { Choice } from './command-center/answers.ts';
import type { RowFilter } from './command-center/rows.ts';
import { showList } from './command-center/screen.ts';
import { type Definition, type Invocation, specOf } from './command.ts';
import { Listing } from './conversations/listing.ts';
import { command as resume } from './conversations/resume.ts';
import { workspacesMeant } from './conversations/workspace-filter.ts';
import type { Scope } from './signals.ts';
import { latestWarnings, printError, TERMINAL_USER } from './terminal/user.ts';
import { runTui } from './tui.ts';

export const command: Definition = { settings: SESSION_SETTINGS, onlyFindsWorktree: true, run };

/**
 * The list and the conversations take turns on the terminal, each in a TUI of its own. One TUI for all would not be
 * safe: it gives the model tools that use its connection, and their requests look just like the list's.
 */
async function run(invocation: Invocation): Promise<number> {
  if (!isatty(0) || !isatty(1))
    throw usageFailure('The Command Center needs a terminal.', 'For a plain list, run `codex-devpod sessions`.');
  for (;;) {
    const fits = await filterOf(invocation);
    const choice = await inStep(invocation, (scope) => showList(specOf(invocation).settings, fits, scope));
    if (typeof choice === 'number') return choice;
    const { status, hasNews } = await visit(choice, invocation);
    if (hasNews && !(await askToGoBack())) return status;
  }
}

async function filterOf({ typed, options }: Invocation): Promise<RowFilter> {
  if (typed.workspace === undefined) return () => true;
  const keys = await workspacesMeant(new Listing(), options);
  return ({ workspace }) => keys.has(workspace);
}

/** Gives `work` a clean-up of its own, which runs when it ends, or with the command's if a signal comes first. */
async function inStep<Result>(outer: Scope, work: (scope: Scope) => Promise<Result>): Promise<Result> {
  const cleanup = new Cleanup();
  let isSignalled = false;
  outer.cleanup.add(() => {
    isSignalled = true;
    return cleanup.run();
  });
  const runInForeground: Scope['runInForeground'] = (program) => {
    cleanup.add(() => {
      program.stop();
      return program.exited;
    });
    return outer.runInForeground(program);
  };
  return work({ cleanup, runInForeground }).finally(async () => {
    await cleanup.run();
    // The command is about to exit, and no further step may take the terminal.
    if (isSignalled) await new Promise(() => undefined);
  });
}

/** Runs the TUI that the user has chosen. `hasNews` says that something was printed which the list would cover. */
async function visit(choice: Choice, invocation: Invocation): Promise<{ status: number; hasNews: boolean }> {
  let hasLeft = false;
  let hasWarned = false;
  const noteWarning: typeof warn = (message) => {
    hasWarned ||= hasLeft;
    TERMINAL_USER.warn(message);
  };
  const work = async (scope: Scope): Promise<number | void> => {
    const runInForeground: Scope['runInForeground'] = (program) => {
      announce(
        `/quit goes back to the list, and ${usesService(invocation.options) ? 'leaves a turn running' : 'stops a running turn'}.`,
      );
      return scope.runInForeground(program).finally(() => (hasLeft = true));
    };
    return open(choice, { ...invocation, ...scope, runInForeground, isStopover: true });
  };
  // The TUI repeats the latest warnings, and those of the last visit were about another workspace.
  latestWarnings.length = 0;
  const status = (await withUser({ warn: noteWarning }, () => inStep(invocation, work)).catch(report)) ?? 0;
  return { status, hasNews: hasWarned || status !== 0 };
}

function open({ kind, conversation }: Choice, invocation: Invocation): ReturnType<Definition['run']> {
  if (!conversation) return runTui(specOf(invocation), invocation);
  // Here a typed workspace only narrows the list.
  const { workspace, config, ...typed } = invocation.typed;
  if (kind === 'resume') return resume.run({ ...invocation, typed, operands: [conversation.id] });
  // A new task takes the row's workspace, and none of the tools that the row's conversation was given.
  const { spec } = inOwnWorkspace({ ...conversation, settings: undefined }, specOf({ ...invocation, typed }));
  return runTui(spec, invocation);
}

/** One workspace that cannot be opened does not end the list. */
function report(error: unknown): number {
  if (!(error instanceof Failure)) throw error;
  printError(adviceOf(error));
  return hasCode(error, 'usage') ? 2 : 1;
}

async function askToGoBack(): Promise<boolean> {
  const answer = await choose('What next?', [
    { value: 'back', label: 'Back to the list' },
    { value: 'quit', label: 'Quit' },
  ]).catch(fallbackOn('cancelled', 'quit'));
  return answer === 'back';
}
