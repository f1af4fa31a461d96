import type { Call, ClientMethod, ParamsOf, ResultOf } from '../../codex/protocol.ts';
import type { Attendant, ConversationTracker } from '../../conversations/tracker.ts';
import type { Fields } from '../../system/fields.ts';
import type { AppServer } from '../host/app-server.ts';
import type { Remote } from '../remote/remote.ts';
import type { LoadedConversations } from './loaded-conversations.ts';
import type { Pins } from './pins.ts';
import type { Follower } from './questions.ts';

/** What all clients of one front proxy share. */
export interface FrontContext {
  /** Its `call` uses the bridge's own connection, which outlasts every client. */
  appServer: AppServer;
  pins: Pins;
  remote: Remote;
  tracker: ConversationTracker;
  conversations: LoadedConversations;
}

/** One client, as a handler sees it. */
export interface FrontClient extends Follower {
  context: FrontContext;
  attendant: Attendant;
  /** The permissions of the conversations that this client opens next. */
  defaults: { permissions: Fields };
  /** The permissions of the conversation that this request opens. */
  permissionsFor(params: Fields): Fields;
  /** Asks the app-server on this client's behalf. */
  call: Call;
}

/** Gives a request's result. Nothing has checked `params` against their type, so a handler checks what it acts on. */
export type Handler<Method extends ClientMethod> = (
  params: ParamsOf<Method>,
  client: FrontClient,
  method: Method,
) => Promise<ResultOf<Method>>;
