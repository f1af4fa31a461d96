import type { Call, ParamsOf } from '../../codex/protocol.ts';
import type { Calls } from '../../control/channel.ts';
import { type Holder, holderOf, inUse } from '../../conversations/claims.ts';
import type { Conversation } from '../../conversations/index-file.ts';
import { ConversationTracker } from '../../conversations/tracker.ts';
import type { ConversationMethods, EditMethod } from '../../service/conversation-methods.ts';
import { reachServiceAt } from '../../service/reach.ts';
import { fieldsOf } from '../../system/fields.ts';

export async function stopConversation({ id }: Conversation): Promise<void> {
  const holder = holderOf(id);
  if (holder) await askHolder(holder, (service) => service.stopConversation(id));
}

/** Only the Codex that has a conversation loaded may change it. If there is none, the list's own Codex does. */
export async function editConversation(
  { id, workspace }: Conversation,
  method: EditMethod,
  params: ParamsOf<EditMethod>,
  call: Call,
): Promise<void> {
  const holder = holderOf(id);
  if (holder) return askHolder(holder, (service) => service.editConversation(method, params));
  const tracker = new ConversationTracker(workspace);
  try {
    await tracker.reserve(id);
    tracker.observe(method, params, fieldsOf(await call(method, params)));
  } finally {
    tracker.close();
  }
}

/** A holder that is a command without the service cannot be reached. */
async function askHolder(holder: Holder, ask: (service: Calls<ConversationMethods>) => Promise<void>): Promise<void> {
  const channel = await reachServiceAt(holder.pid);
  if (!channel) throw inUse(holder);
  await ask(channel.peer).finally(() => channel.close());
}
