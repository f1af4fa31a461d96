import { Catalog } from '../../conversations/catalog.ts';
import { holderOf, inUse } from '../../conversations/claims.ts';
import { COPY_NOTICE } from '../../conversations/tracker.ts';
import { reachServiceAt } from '../../service/reach.ts';
import { inOwnWorkspace, locateConversation, type LocatedConversation } from '../../session/resume.ts';
import { selectTarget } from '../../session/workspace.ts';
import { SESSION_SETTINGS } from '../../settings/uses.ts';
import { note, warn } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import { type Definition, type Invocation, specOf } from '../command.ts';
import { runTui } from '../tui.ts';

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
  const { id, provider, spec } =
    wanted === undefined ? await choose(invocation) : locateConversation(wanted, specOf(invocation));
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

async function choose(invocation: Invocation): Promise<LocatedConversation> {
  // Here a typed workspace only narrows the choice.
  const { workspace, config, ...typed } = invocation.typed;
  const spec = specOf({ ...invocation, typed });
  const { noConversations, pickConversation } = await import('./picker.ts');
  if (!invocation.options.last) return inOwnWorkspace(await pickConversation(invocation), spec);
  const { key, name } = await selectTarget({ settings: spec.settings });
  const [latest] = new Catalog().list((conversation) => conversation.workspace === key);
  if (!latest) throw noConversations(name);
  return inOwnWorkspace(latest, spec);
}
