import type { Handler, Rule } from './connection.ts';
import { greet, listForAnchor, readConfig, writeConfig } from './settings.ts';
import * as threads from './threads.ts';

const pass: Rule = { kind: 'pass' };
const rewrite = (handle: Handler): Rule => ({ kind: 'rewrite', handle });
const refuse = (reason: string): Rule => ({ kind: 'refuse', reason });
const remote = (load: () => Promise<Handler>): Rule => ({
  kind: 'remote',
  handle: async (...request) => (await load())(...request),
});
/** Passes, and the conversation index hears of it. */
const indexed = rewrite((params, connection, method) => connection.call(method, params));

/** Every method of the app-server. `a/{b,c}` stands for `a/b` and `a/c`. */
// prettier-ignore
const TABLE: [Rule, ...string[]][] = [
  [rewrite(threads.startThread), 'thread/start'],
  [rewrite(threads.resumeThread), 'thread/resume'],
  [rewrite(threads.forkThread), 'thread/fork'],
  [rewrite(threads.updateThread), 'thread/settings/update'],
  [rewrite(threads.listThreads), 'thread/list'],
  [rewrite(threads.searchThreads), 'thread/{search,search/stream}'],
  [rewrite(threads.startTurn), 'turn/start'],
  [rewrite(threads.updateTurn), 'turn/settings/update'],
  [rewrite(threads.interruptTurn), 'turn/interrupt'],
  [rewrite(greet), 'initialize'],
  [rewrite(listForAnchor), 'skills/list', 'hooks/list'],
  [rewrite(readConfig), 'config/read'],
  [rewrite(writeConfig), 'config/{value/write,batchWrite}'],
  [indexed, 'thread/{name/set,archive,unarchive,delete,unsubscribe}'],

  [remote(async () => (await import('./shell-command.ts')).startShellCommand), 'thread/shellCommand'],
  [remote(async () => (await import('./commands.ts')).execCommand), 'command/exec'],
  [remote(async () => (await import('./review.ts')).startReview), 'review/start'],
  [remote(async () => (await import('./files.ts')).accessFile),
    'fs/{readFile,writeFile,createDirectory,getMetadata,readDirectory,remove,copy}'],

  [refuse('codex-devpod keeps each conversation in its one workspace.'),
    'environment/add', 'thread/environment/attach'],
  [refuse("This would run the repository's git commands on the host."), 'gitDiffToRemote'],
  [refuse('This would run a command on the host. Use !command or `codex-devpod shell`.'),
    'process/{spawn,writeStdin,kill,resizePty}', 'command/exec/{write,terminate,resize}'],
  [refuse("This would use the host's files, not the workspace's."),
    'fs/{createUniqueDirectory,watch,unwatch}', 'skills/extraRoots/set', 'getConversationSummary',
    'fuzzyFileSearch', 'fuzzyFileSearch/{sessionStart,sessionUpdate,sessionStop}',
    'project/{list,read,create,import,update,move,delete}'],
  [refuse("Remote control would reach Codex past the bridge, and with it the host's files."),
    'remoteControl/{enable,pairing/start}'],
  [refuse('Commands run in the workspace, so the host needs no sandbox.'), 'windowsSandbox/setupStart'],

  // A conversation's history and state. The turns that these start use the thread's environment.
  [pass,
    'thread/{read,revert,inject_items,compact/start,prepareApprovedPlan,prediction/request,sample,sample/cancel}',
    'thread/{turns/list,items/list,items/read,timeline/list,metadata/list,metadata/update,readState/update}',
    'thread/{loaded/list,searchOccurrences,search/cancel,search/stream/cancel,section/move}',
    'thread/{increment_elicitation,decrement_elicitation,guardianReview,approveGuardianDeniedAction}',
    'thread/goal/{set,get,clear}', 'thread/queue/{add,list,update,delete,reorder,start}',
    'thread/{attachment/add,attachment/list,attachment/remove,attachmentOwner/list}',
    'thread/backgroundTerminals/{clean,list,terminate}', 'thread/{memoryMode/set,memory/read}',
    'thread/realtime/{start,appendAudio,appendText,appendSpeech,stop,list,listVoices}',
    'threadSection/{list,create,update,delete}', 'turn/steer'],
  // The user's account and models.
  [pass,
    'account/{read,login/start,login/cancel,logout,securitySetup/read,usage/read,workspaceMessages/read}',
    'account/{rateLimits/read,rateLimitResetCredit/consume,sendAddCreditsNudgeEmail,gcp/setup}',
    'account/gatewayOAuth/{read,login,cancel}', 'account/bedrock/{discover,setup,checkGovCloudRequirements}',
    'account/voiceSettings/{read,write}', 'accountSession/{list,switch}', 'getAuthStatus',
    'userVerification/{status,enroll,delete,verify,cancel}',
    'model/list', 'modelProvider/{list,config/write,default/set,capabilities/read}'],
  // The user's own Codex on the host: its settings, extensions and upkeep.
  [pass,
    'server/diagnostics', 'configRequirements/read', 'mock/experimentalMethod',
    'environment/{info,status}', 'windowsSandbox/readiness', 'permissionProfile/list', 'collaborationMode/list',
    'experimentalFeature/{list,enablement/set}', 'memory/{status,reset}', 'rollout/compress', 'feedback/{upload,save}',
    'skills/config/write', 'app/{read,list,installed}', 'marketplace/{add,remove,upgrade}',
    'plugin/{list,search,installed,reconcile,read,skill/read,install,uninstall}',
    'plugin/share/{save,updateTargets,list,checkout,delete}', 'config/mcpServer/reload', 'mcpServerStatus/list',
    'mcpServer/{oauth/login,resource/read,event/stream/start,event/stream/stop,tool/call}',
    'externalAgentConfig/{detect,import,import/recordHistory,import/readHistories}',
    'remoteControl/{disable,status/read,pairing/status,client/list,client/revoke}'],
];

export const POLICY = new Map(
  TABLE.flatMap(([rule, ...patterns]) => patterns.flatMap(expand).map((method) => [method, rule] as const)),
);

const METHOD_NOT_FOUND = -32601;

/**
 * A newer Codex has methods that nobody has looked at. Those about the account or models touch no project. The rest get
 * the answer of an older app-server, which the TUI is made to work with.
 */
export function ruleFor(method: string): Rule {
  const rule = POLICY.get(method) ?? (/^(account|model)\w*\//.test(method) ? pass : undefined);
  const reason = `codex-devpod does not know Codex's ${method}, which might act on the host. Update codex-devpod.`;
  return rule ?? { kind: 'refuse', reason, code: METHOD_NOT_FOUND };
}

function expand(pattern: string): string[] {
  const [start = '', endings = ''] = pattern.split(/[{}]/);
  return endings.split(',').map((ending) => start + ending);
}
