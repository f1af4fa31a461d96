import { version } from '../../package.json';
import { handGitToService } from '../service/git/hand-off.ts';
import type { Settings } from '../settings/table.ts';
import { setProcessCaller } from '../system/caller.ts';
import { adviceOf, Failure, hasCode } from '../system/errors.ts';
import { diskFault } from '../system/files.ts';
import { type Command, namesOf } from './command.ts';
import { type Split, splitCommandLine } from './split.ts';
import { printError, terminalCaller } from './terminal/user.ts';

const UNFORESEEN = 'Something went wrong that we did not foresee. Please report it.';

/** Runs a command line and exits. This is the one place that prints a failure and picks its status. */
export async function main(argv: string[]): Promise<never> {
  // A reader that leaves early, such as `head`, is not our failure; nor is a terminal that has hung up.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  setProcessCaller(terminalCaller());
  const status = await dispatch(argv).catch(report);
  // Pipes are written asynchronously on some systems.
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  process.exit(status);
}

async function dispatch(argv: string[]): Promise<number> {
  if (argv[0] === '__complete') return print(await (await import('./completion/answer.ts')).answer(argv.slice(1)));
  if (argv[0] === '__serve') return (await import('./resident.ts')).serveOnDemand(argv[1] ?? '');
  if (argv[0] === '__check-update') return (await import('../update/notice.ts')).checkInBackground();
  if (argv[0] === '__keep-transcriber') return (await import('../transcription/keeper.ts')).keep(argv[1]);
  const split = await splitCommandLine(argv[0] === 'help' ? ['--help', ...argv.slice(1)] : argv);
  if (split.own.includes('-V') || split.own.at(-1) === '--version') return print(`codex-devpod ${version}\n`);
  if (split.own.includes('-h') || split.own.includes('--help'))
    return print((await import('./help.ts')).helpText(split.command, split.own.includes('--all')));
  return perform(split).catch((error: unknown) => {
    // A program that reads the events must learn why there are no more.
    if (printsEvents(split)) print(`${JSON.stringify({ type: 'error', message: adviceOf(diskFault(error)) })}\n`);
    throw error;
  });
}

function printsEvents({ command, own, forwarded }: Split): boolean {
  const asksForEvents = (word: string): boolean => /(^|=)--(experimental-)?json(=true)?$/.test(word);
  return ['exec', 'review'].includes(namesOf(command)[0] ?? '') && [...own, ...forwarded].some(asksForEvents);
}

async function perform(split: Split): Promise<number> {
  const { command } = split;
  const line = await (await import('./parse.ts')).parseCommandLine(split);
  const { options } = line;
  setProcessCaller(terminalCaller(options.yes));
  const { withScope } = await import('./signals.ts');
  const status = await withScope(async (scope) => {
    const invocation = { ...line, ...scope };
    handGitToService(options, scope.cleanup);
    if (options.worktree === undefined || !command.settings?.includes('worktree')) return command.run(invocation);
    const { inWorktree } = await import('./worktree/select.ts');
    return command.run(await inWorktree(invocation, options.worktree, !command.onlyFindsWorktree));
  }).finally(async () => (await import('../workspace/notices.ts')).printNotices());
  // Here the notice costs the start nothing, the TUI has left the screen, and the line about resuming is still to come.
  if (wantsNotice(command, options)) (await import('../update/notice.ts')).mentionUpdate(options['update-source']);
  return status;
}

function wantsNotice(command: Command, options: Settings): boolean {
  const isWatched = process.stderr.isTTY && !process.env.CI;
  // A command that tolerates bad settings may not have seen the setting that turns the notice off.
  const isExempt = command.toleratesBadSettings || namesOf(command)[0] === 'update';
  return isWatched && !isExempt && options['update-check'] !== false;
}

function print(text: string): number {
  process.stdout.write(text);
  return 0;
}

function report(thrown: unknown): number {
  const error = diskFault(thrown);
  if (error instanceof Failure) printError(`${error.message}\n${error.fix}`);
  else printError(`${UNFORESEEN}\n${error instanceof Error ? error.stack : String(error)}`);
  return hasCode(error, 'usage') ? 2 : 1;
}
