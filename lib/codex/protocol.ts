// The app-server's protocol, as the pinned Codex declares it. `node scripts/ready.js` generates the files named here.
// A build runs without those files, so only types may come from them.
import type { Results } from '../../generated/codex/Results.d.ts';
import type {
  ClientNotification,
  ClientRequest,
  RequestId,
  ServerNotification,
  ServerRequest,
} from '../../generated/codex/index.d.ts';

/** Each of the message types is a union that a test of `method` narrows. */
export type { ClientNotification, ClientRequest, RequestId, ServerNotification, ServerRequest };

/** The parts of messages, such as `Thread`, `Turn`, `ThreadItem` and `UserInput`. */
export type * from '../../generated/codex/v2/index.d.ts';

export type ClientMethod = ClientRequest['method'];
export type ServerMethod = ServerRequest['method'];
export type RequestMethod = ClientMethod | ServerMethod;
export type NotificationMethod = ServerNotification['method'];

type Params = {
  [Message in ClientRequest | ServerRequest | ServerNotification as Message['method']]: Message['params'];
};

export type ParamsOf<Method extends RequestMethod | NotificationMethod> = Params[Method];

/** The result is `unknown` where scripts/codex-types.js found no response for the method. */
export type ResultOf<Method extends RequestMethod> = Results[Method];

/** Everything that the app-server sends, apart from replies. */
export type ServerMessage = ServerNotification | ServerRequest;

export type Call = <Method extends ClientMethod>(method: Method, params: ParamsOf<Method>) => Promise<ResultOf<Method>>;
