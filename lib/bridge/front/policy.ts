import type { ClientMethod } from '../../codex/protocol.ts';
import { MALFORMED } from '../../codex/rpc.ts';
import type { Fields } from '../../system/fields.ts';
import type { FrontClient, Handler } from './handler.ts';
import { greet, listForAnchor, readConfig, writeConfig } from './settings.ts';
import * as threads from './threads.ts';

/** What becomes of a request. Even one that passes has its folders pinned and its conversation checked. */
type Rule =
  | { kind: 'pass' }
  | { kind: 'handle'; handle(params: Fields, client: FrontClient, method: string): Promise<Fields> }
  | { kind: 'refuse'; reason: string; code?: number };

/** The methods that a pattern stands for: `a/{b,c}` is `a/b` and `a/c`. */
type Methods<Pattern> = Pattern extends `${infer Start}{${infer Ends}}` ? `${Start}${Split<Ends>}` : Pattern;
type Split<List> = List extends `${infer First},${infer Rest}` ? First | Split<Rest> : List & string;
type Rows<Pattern> = [Methods<Pattern>, Rule][];

const pass = <P extends string>(...patterns: P[]): Rows<P> => rows({ kind: 'pass' }, patterns);
const refuse = <P extends string>(reason: string, ...patterns: P[]): Rows<P> =>
  rows({ kind: 'refuse', reason }, patterns);
const rewrite = <P extends string>(handle: NoInfer<Handler<Methods<P> & ClientMethod>>, ...patterns: P[]): Rows<P> =>
  rows({ kind: 'handle', handle } as Rule, patterns);
/** These handlers answer in the workspace. They load on use. */
const lazy =
  <Method extends ClientMethod>(load: () => Promise<Handler<Method>>): Handler<Method> =>
  async (...request) =>
    (await load())(...request);

/** Every method of the app-server. */
// prettier-ignore
const TABLE: [ClientMethod, Rule][][] = [
  rewrite(threads.startThread, 'thread/start'),
  rewrite(threads.resumeThread, 'thread/resume'),
  rewrite(threads.reopenThread, 'thread/fork'),
  rewrite(threads.unsubscribeThread, 'thread/unsubscribe'),
  rewrite(threads.applySettings, 'turn/start', 'thread/settings/update'),
  rewrite(threads.listThreads, 'thread/list'),
  rewrite(threads.searchThreads, 'thread/{search,search/stream}'),
  rewrite(threads.updateTurn, 'turn/settings/update'),
  rewrite(threads.interruptTurn, 'turn/interrupt'),
  rewrite(greet, 'initialize'),
  rewrite(listForAnchor, 'skills/list', 'hooks/list'),
  rewrite(readConfig, 'config/read'),
  rewrite(writeConfig, 'config/{value/write,batchWrite}'),
  // These go on unchanged, but the conversation index must hear of their results.
  rewrite((params, client, method) => client.call(method, params), 'thread/{name/set,archive,unarchive,delete}'),

  rewrite(lazy(async () => (await import('./shell-command.ts')).startShellCommand), 'thread/shellCommand'),
  rewrite(lazy<'command/exec'>(async () => (await import('./commands.ts')).execCommand), 'command/exec'),
  rewrite(lazy(async () => (await import('./review.ts')).startReview), 'review/start'),
  rewrite(lazy(async () => (await import('./files.ts')).accessFile),
    'fs/{readFile,writeFile,createDirectory,getMetadata,readDirectory,remove,copy}'),
  rewrite(lazy(async () => (await import('./file-requests.ts')).searchFiles), 'fuzzyFileSearch'),
  rewrite(lazy(async () => (await import('./file-requests.ts')).startSearch), 'fuzzyFileSearch/sessionStart'),
  rewrite(lazy(async () => (await import('./file-requests.ts')).updateSearch), 'fuzzyFileSearch/sessionUpdate'),
  rewrite(lazy(async () => (await import('./file-requests.ts')).stopSearch), 'fuzzyFileSearch/sessionStop'),
  rewrite(lazy(async () => (await import('./file-requests.ts')).watchPath), 'fs/watch'),
  rewrite(lazy(async () => (await import('./file-requests.ts')).unwatchPath), 'fs/unwatch'),
  rewrite(lazy(async () => (await import('./file-requests.ts')).diffToRemote), 'gitDiffToRemote'),

  refuse('codex-devpod keeps each conversation in its one workspace.', 'environment/add', 'thread/environment/attach'),
  refuse('This would run a command on the host. Use !command or `codex-devpod shell`.',
    'process/{spawn,writeStdin,kill,resizePty}', 'command/exec/{write,terminate,resize}'),
  refuse("This would use the host's files, not the workspace's.",
    'fs/createUniqueDirectory', 'skills/extraRoots/set', 'getConversationSummary',
    'project/{list,read,create,import,update,move,delete}'),
  refuse("Remote control would reach Codex past the bridge, and with it the host's files.",
    'remoteControl/{enable,pairing/start}'),
  refuse('Commands run in the workspace, so the host needs no sandbox.', 'windowsSandbox/setupStart'),

  // A conversation's history and state. The turns that these start use the thread's environment.
  pass(
    'thread/{read,revert,inject_items,compact/start,prepareApprovedPlan,prediction/request,sample,sample/cancel}',
    'thread/{turns/list,items/list,items/read,timeline/list,metadata/list,metadata/update,readState/update}',
    'thread/{loaded/list,searchOccurrences,search/cancel,search/stream/cancel,section/move}',
    'thread/{increment_elicitation,decrement_elicitation,guardianReview,approveGuardianDeniedAction}',
    'thread/goal/{set,get,clear}', 'thread/queue/{add,list,update,delete,reorder,start}',
    'thread/{attachment/add,attachment/list,attachment/remove,attachmentOwner/list}',
    'thread/backgroundTerminals/{clean,list,terminate}', 'thread/{memoryMode/set,memory/read}',
    'thread/realtime/{start,appendAudio,appendText,appendSpeech,stop,list,listVoices}',
    'threadSection/{list,create,update,delete}', 'turn/steer'),
  // The user's account and models.
  pass(
    'account/{read,login/start,login/cancel,logout,securitySetup/read,usage/read,workspaceMessages/read}',
    'account/{rateLimits/read,rateLimitResetCredit/consume,sendAddCreditsNudgeEmail,gcp/setup}',
    'account/gatewayOAuth/{read,login,cancel}', 'account/bedrock/{discover,setup,checkGovCloudRequirements}',
    'account/voiceSettings/{read,write}', 'accountSession/{list,switch}', 'getAuthStatus',
    'userVerification/{status,enroll,delete,verify,cancel}',
    'model/list', 'modelProvider/{list,config/write,default/set,capabilities/read}'),
  // The user's own Codex on the host: its settings, extensions and upkeep.
  pass(
    'server/diagnostics', 'configRequirements/read', 'mock/experimentalMethod',
    'environment/{info,status}', 'windowsSandbox/readiness', 'permissionProfile/list', 'collaborationMode/list',
    'experimentalFeature/{list,enablement/set}', 'memory/{status,reset}', 'rollout/compress', 'feedback/{upload,save}',
    'skills/config/write', 'app/{read,list,installed}', 'marketplace/{add,remove,upgrade}',
    'plugin/{list,search,installed,reconcile,read,skill/read,install,uninstall}',
    'plugin/share/{save,updateTargets,list,checkout,delete}', 'config/mcpServer/reload', 'mcpServerStatus/list',
    'mcpServer/{oauth/login,resource/read,event/stream/start,event/stream/stop,tool/call}',
    'externalAgentConfig/{detect,import,import/recordHistory,import/readHistories}',
    'remoteControl/{disable,status/read,pairing/status,client/list,client/revoke}'),
];

export const POLICY = new Map<string, Rule>(TABLE.flat());

const METHOD_NOT_FOUND = -32601;

/**
 * A newer Codex has methods that nobody has looked at. Those about the account or models touch no project. The rest get
 * the answer of an older app-server, which the TUI is made to work with.
 */
export function ruleFor(method: string): Rule {
  if (method === MALFORMED) return { kind: 'refuse', reason: 'The request is malformed.' };
  const reason = `codex-devpod does not know Codex's ${method}, which might act on the host. Update codex-devpod.`;
  const isHarmless = /^(account|model)\w*\//.test(method);
  return POLICY.get(method) ?? (isHarmless ? { kind: 'pass' } : { kind: 'refuse', reason, code: METHOD_NOT_FOUND });
}

function rows<Pattern extends string>(rule: Rule, patterns: Pattern[]): Rows<Pattern> {
  return patterns.flatMap((pattern) => {
    const [start = '', ends = ''] = pattern.split(/[{}]/);
    return ends.split(',').map((end) => [start + end, rule]) as Rows<Pattern>;
  });
}
