import type { ConversationTracker } from '../conversations/tracker.ts';
import type { Remote } from '../remote/remote.ts';
import { hasNoEnvironment, pinEnvironment, pinFolders, type Pins, pinSettings } from './pins.ts';
import { type Fields, fieldsOf, RpcError } from '../rpc.ts';

/** One client's connection, as a rule sees it. */
export interface Connection {
  pins: Pins;
  remote: Remote;
  conversations: ConversationTracker;
  /** Threads that the client opened with no environment, and that must stay so. */
  detachedThreads: Set<unknown>;
  /** Asks the app-server, on this client's behalf. */
  call(method: string, params?: Fields): Promise<Fields>;
}

/** Gives a request's result. With no rule, the request passes with its folders pinned. */
export type Rule = (params: Fields, connection: Connection, method: string) => Promise<Fields>;

const refuse =
  (reason: string): Rule =>
  () =>
    Promise.reject(new RpcError(reason));

const startThread: Rule = async (params, connection, method) => {
  pinSettings(params, connection.pins);
  pinEnvironment(params, connection.pins);
  const result = await connection.call(method, params);
  if (hasNoEnvironment(params)) connection.detachedThreads.add(fieldsOf(result.thread).id);
  return result;
};

const reopenThread: Rule = async (params, connection, method) => {
  pinSettings(params, connection.pins);
  return connection.call(method, params);
};

const inWorkspace: Rule = (params, connection, method) => {
  if (connection.detachedThreads.has(params.threadId)) pinFolders(params, connection.pins);
  else pinEnvironment(params, connection.pins);
  return connection.call(method, params);
};

/** Also keeps other projects' conversations from the model, to which the TUI offers this list as a tool. */
const inAnchor: Rule = (params, connection, method) =>
  connection.call(method, { ...params, cwd: connection.pins.anchor });

/** The TUI would ask to trust the directory, and write the answer to the user's config, for a path on the host. */
const readConfig: Rule = async (params, connection, method) => {
  const result = await inAnchor(params, connection, method);
  const config = fieldsOf(result.config);
  config.projects = { ...fieldsOf(config.projects), [connection.pins.directory]: { trust_level: 'trusted' } };
  return result;
};

const ONE_ENVIRONMENT = 'codex-devpod keeps each conversation in its one workspace.';

export const POLICY: Record<string, Rule | undefined> = {
  'thread/start': startThread,
  'thread/resume': reopenThread,
  'thread/fork': reopenThread,
  'thread/settings/update': inWorkspace,
  'turn/start': inWorkspace,
  'thread/name/set': (params, connection, method) => connection.call(method, params),
  'thread/list': inAnchor,
  'config/read': readConfig,
  'environment/add': refuse(ONE_ENVIRONMENT),
  'thread/environment/attach': refuse(ONE_ENVIRONMENT),
  gitDiffToRemote: refuse("This would run the repository's git commands on the host."),
};
