import { connectToAppServer } from '../codex/app-server-client.ts';
import type { ParamsOf } from '../codex/protocol.ts';
import type { SessionPool } from '../session/pool/pool.ts';
import type { Session } from '../session/session.ts';
import { Failure } from '../system/errors.ts';

/** The requests that change how Codex keeps a conversation, and start no work in it. */
export type EditMethod = 'thread/name/set' | 'thread/archive' | 'thread/unarchive' | 'thread/delete';

/** What a command can do to a loaded conversation without joining it. */
export interface ConversationMethods {
  /** Ends its turn, sub-agents and commands. A client that has it open stays connected. */
  stopConversation(id: string): Promise<void>;
  editConversation(method: EditMethod, params: ParamsOf<EditMethod>): Promise<void>;
}

export function conversationMethods(sessions: SessionPool): ConversationMethods {
  const inSessionOf = (conversation: string, work: (session: Session) => Promise<void>): Promise<void> => {
    const [pooled] = sessions.select({ conversation });
    const session = pooled?.session;
    if (session) return pooled.run(() => work(session));
    throw new Failure('no-conversation', 'The conversation has just been closed.', { fix: 'Try again.' });
  };
  return {
    stopConversation: (id) => inSessionOf(id, (session) => stop(session, id)),
    editConversation: (method, params) => inSessionOf(params.threadId, (session) => edit(session, method, params)),
  };
}

async function stop({ bridge: { turns } }: Session, id: string): Promise<void> {
  const root = turns.atWork().find((conversation) => conversation.id === id);
  if (!root) return;
  await turns.abandon([root]);
  // Whoever has the conversation open may begin another turn.
  if (root.attendants.size > 0) root.isAbandoned = false;
}

/** The request goes through the front proxy, so that the index and the conversation's clients hear of it. */
async function edit({ bridge, hostCodex }: Session, method: EditMethod, params: ParamsOf<EditMethod>): Promise<void> {
  const admission = await bridge.admit({ guestThreads: [params.threadId] });
  try {
    const client = await connectToAppServer(admission, { name: 'codex-tui', version: hostCodex.version });
    await client.call(method, params).finally(() => client.close());
  } finally {
    admission.close();
  }
}
