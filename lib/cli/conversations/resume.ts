import { Catalog } from '../../conversations/catalog.ts';
import { holderOf, inUse } from '../../conversations/claims.ts';
import { COPY_NOTICE } from '../../conversations/tracker.ts';
import type { Launch } from '../../runs/run.ts';
import { reachServiceAt } from '../../service/reach.ts';
import { inOwnWorkspace, locateConversation, type LocatedConversation } from '../../session/resume.ts';
import type { SessionSpec } from '../../session/spec.ts';
import { layered, withRemembered } from '../../settings/resolve.ts';
import { SESSION_SETTINGS } from '../../settings/uses.ts';
import { note, warn } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { refuseClosed } from '../../tasks/tasks.ts';
import { type Definition, type Invocation, specOf } from '../command.ts';
import { storedTasks } from '../task/lookup.ts';
import { runTui } from '../tui.ts';
import { latestConversation } from './latest.ts';

export const command: Definition = {
  settings: SESSION_SETTINGS,
  options: ['last'],
  mostOperands: 2,
  completes: ['conversations'],
  run,
};

async function run(invocation: Invocation): Promise<number> {
  const [wanted, ...prompt] = invocation.operands;
  if (wanted !== undefined && invocation.options.last) {
    throw usageFailure('Give an id or --last, not both.', 'A prompt for the latest conversation goes after --.');
  }
  return resumeAt(await (wanted === undefined ? choose(invocation) : locate(wanted, invocation)), prompt, invocation);
}

/** Opens a conversation in the TUI, or joins it where it is open. */
export async function resumeAt(
  { id, provider, spec }: LocatedConversation,
  prompt: string[],
  invocation: Invocation,
): Promise<number> {
  const holder = holderOf(id);
  if (!holder) {
    const needsCopy = provider !== undefined && (provider === 'fixture') !== (spec.settings.fixture !== undefined);
    if (needsCopy) note(COPY_NOTICE);
    return runTui({ ...spec, command: [needsCopy ? 'fork' : 'resume', id, ...prompt] }, invocation);
  }
  const service = await reachServiceAt(holder.pid);
  const words = [...prompt, ...invocation.rest];
  const pane = holder.tmuxSocket === undefined ? undefined : await (await import('./tmux.ts')).paneOf(holder);
  if (pane) {
    if (words.length > 0) warn(`Not passed on: ${words.join(' ')}`);
    return (await import('./tmux.ts')).switchTo(pane, holder, invocation);
  }
  if (!service) throw inUse(holder);
  return runTui({ ...spec, command: ['resume', id, ...prompt], joins: id }, invocation, service);
}

/** The workspace and settings that a run had, under those that are typed now. */
export async function specOfLaunch(launch: Launch, { options, typed, rest }: Invocation): Promise<SessionSpec> {
  const { withOpenWorktree } = await import('../../session/worktrees.ts');
  const remembered = withRemembered({ settings: options, typed }, layered({ oss: false }, launch.settings));
  const spec = specOf({ options: remembered.settings, typed: remembered.typed, rest });
  return { ...spec, request: await withOpenWorktree(launch) };
}

/** An open task's name comes before a conversation's. */
async function locate(wanted: string, invocation: Invocation): Promise<LocatedConversation> {
  const [task] = storedTasks((tasks) => (tasks.named(wanted).length > 0 ? [tasks.requireOne(wanted)] : []));
  if (!task || (task.closedAs && new Catalog().find(wanted))) return locateConversation(wanted, specOf(invocation));
  refuseClosed(task);
  if (task.conversationId) return { id: task.conversationId, spec: await specOfLaunch(task.launch, invocation) };
  throw new Failure('no-conversation', `The task ${task.name} has no conversation: it has not started.`, {
    fix: `See \`codex-devpod task show ${task.name}\`.`,
  });
}

async function choose(invocation: Invocation): Promise<LocatedConversation> {
  // Here a typed workspace only narrows the choice.
  const { workspace, config, ...typed } = invocation.typed;
  const spec = specOf({ ...invocation, typed });
  if (invocation.options.last) return latestConversation(spec);
  return inOwnWorkspace(await (await import('./picker.ts')).pickConversation(invocation), spec);
}
