import type { Call, ClientMethod, ParamsOf } from '../../codex/protocol.ts';
import { RpcError } from '../../codex/rpc.ts';
import type { Conversation } from '../../conversations/index-file.ts';
import type { EditMethod } from '../../service/conversation-methods.ts';
import { editConversation, stopConversation } from './actions.ts';
import type { Labels } from './labels.ts';
import type { Rows } from './rows.ts';

/** What the user wants to do next, which takes a session. */
export interface Choice {
  kind: 'resume' | 'new';
  /** For a new task, a conversation of the selected workspace. There is none if the list is empty. */
  conversation: Conversation | undefined;
}

export interface ListContext {
  /** Asks the list's own app-server. */
  call: Call;
  anchor: string;
  rows: Rows;
  labels: Labels;
  /** Ends the list. The request is never answered. */
  choose: (choice: Choice) => Promise<never>;
}

type Answers = { [Method in ClientMethod]?: (params: ParamsOf<Method>, list: ListContext, method: Method) => unknown };

const pass = <Method extends ClientMethod>(params: ParamsOf<Method>, list: ListContext, method: Method): unknown =>
  list.call(method, params);
const passForRow = <Method extends 'thread/items/list' | 'thread/section/move'>(
  params: ParamsOf<Method>,
  { rows, call }: ListContext,
  method: Method,
): unknown => call(method, { ...params, threadId: rows.find(params.threadId).id });
const none = (): unknown => ({ data: [], nextCursor: null });

const edit = (params: ParamsOf<EditMethod>, { rows, call }: ListContext, method: EditMethod): unknown =>
  editConversation(rows.find(params.threadId), method, params, call);

/**
 * All that the list answers. No request here loads a conversation, so the list has no model that could use its view of
 * every workspace, and it runs no command, hook or MCP server.
 */
export const ANSWERS: Answers = {
  'thread/resume': ({ threadId }, { rows, choose }) => choose({ kind: 'resume', conversation: rows.find(threadId) }),
  'thread/start'({ cwd, ephemeral }, { rows, choose }) {
    // The TUI starts throwaway conversations by itself, as for a title.
    if (ephemeral) throw new RpcError('The list has no model.');
    return choose({ kind: 'new', conversation: rows.latestAt(cwd) });
  },

  'thread/list': (params, { rows }) => (params.sectionId ? rows.section(params) : rows.page(params)),
  'thread/loaded/list': (_params, { rows }) => ({ data: rows.loaded().map(({ id }) => id), nextCursor: null }),
  'thread/read': async (params, { rows }) => ({ thread: await rows.read(params) }),
  'thread/items/list': passForRow,
  async 'thread/turns/list'(params, { rows, call }, method) {
    const { id } = rows.find(params.threadId);
    const page = await call(method, params);
    // Codex takes a turn that another process runs for an interrupted one, and the TUI would find nothing to stop.
    const [latest] = params.cursor || params.sortDirection === 'asc' ? [] : page.data;
    if (latest && rows.isAtWork(id)) latest.status = 'inProgress';
    return page;
  },

  'turn/interrupt': ({ threadId }, { rows }) => stopConversation(rows.find(threadId)),
  'thread/name/set': ({ threadId, name }, list, method) =>
    edit({ threadId, name: list.rows.withoutPrefix(threadId, name) }, list, method),
  'thread/section/move': passForRow,
  'thread/archive': edit,
  'thread/delete': edit,
  async 'thread/unarchive'(params, list, method) {
    await edit(params, list, method);
    return { thread: await list.rows.read(params) };
  },

  // The TUI needs these to start.
  initialize: pass,
  'configRequirements/read': pass,
  'collaborationMode/list': pass,
  'model/list': pass,
  'modelProvider/list': pass,
  'hooks/list': none,
  'skills/list': none,
  // The list needs no login. A conversation that does says so when it is opened.
  'account/read': () => ({ account: null, requiresOpenaiAuth: false }),
  async 'config/read'(params, { call, anchor }, method) {
    const result = await call(method, { ...params, cwd: anchor });
    // The TUI would ask to trust a label, and write the answer to the user's config.
    const projects = { [params.cwd ?? anchor]: { trust_level: 'trusted' } };
    return { ...result, config: { ...result.config, projects } };
  },
};
