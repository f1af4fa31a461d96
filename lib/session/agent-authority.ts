import type { Authority, CallOrigin } from '../../mcp/frame/tool.ts';
import { scriptsOf } from '../../mcp/frame/user-servers.ts';
import { wordsIn } from '../../mcp/packs/registry.ts';
import { type CodexArguments, sortCodexArguments } from '../codex/arguments.ts';
import { userCodexHome } from '../codex/home.ts';
import { rankOf, SANDBOX_MODES, type SandboxMode } from '../codex/sandbox-modes.ts';
import type { Launch } from '../runs/run.ts';
import { type Settings, settingsWhere } from '../settings/table.ts';
import { Failure } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import { answersKey, recall } from '../workspace/memory.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { launchIn } from './launch.ts';

const ASK_THE_USER = 'Ask the user to do it with `codex-devpod trigger`.';
const POWER_LISTS = settingsWhere(({ grantsPower }) => grantsPower);

/** The session that an agent's tool call comes from. */
export interface AgentSession {
  settings: Settings;
  codexArgs: CodexArguments;
  target: WorkspaceTarget;
  /** A conversation's sandbox and approval fields, as they are now. */
  permissionsOf(conversationId: string | undefined): Fields;
}

/** A turn or a sub-agent may have a narrower sandbox than its session. Undefined under a custom permission profile. */
export function sandboxOf(
  session: AgentSession,
  { conversationId, sandbox: turnSandbox }: CallOrigin,
): SandboxMode | undefined {
  const granted = rankOf(session.permissionsOf(conversationId));
  return SANDBOX_MODES[turnSandbox === undefined ? granted : Math.min(granted, rankOf({ sandbox: turnSandbox }))];
}

/** What an agent may hand on to later runs. */
export function authorityOf(session: AgentSession, call: CallOrigin): Authority {
  const { settings, codexArgs, target } = session;
  const { approvalPolicy } = session.permissionsOf(call.conversationId);
  const [granted, sandbox] = [sandboxOf(session, { ...call, sandbox: undefined }), sandboxOf(session, call)];
  if (target.request.copy) throw new Failure('agent-limit', 'A task cannot schedule runs.', { fix: ASK_THE_USER });
  if (!granted || !sandbox) {
    const message = 'This session has custom permissions, which a later run cannot be held to.';
    throw new Failure('agent-limit', message, { fix: ASK_THE_USER });
  }
  const args = [
    ...codexArgs.configArgs,
    ...(codexArgs.profile === undefined ? [] : [`--profile=${codexArgs.profile}`]),
    ...(typeof approvalPolicy === 'string' ? [`--ask-for-approval=${approvalPolicy}`] : []),
  ];
  // A trigger made by a run inherits that run's arguments. Repeats are dropped, or each generation would add more.
  const distinct = args.filter((word, index) => args.lastIndexOf(word) === index);
  // The sandbox is named, so that neither Codex's settings nor a remembered answer can widen it later.
  const launch = launchIn(target, {
    ...settings,
    sandbox,
    model: codexArgs.model ?? settings.model,
    'codex-arg': distinct,
  });
  const usual = (): SandboxMode =>
    (codexArgs.sandbox ?? settings.sandbox)
      ? (recall(answersKey(target.key)).sandboxFallback ?? 'workspace-write')
      : granted;
  return { launch, takeOver: (other) => takeOver(other, launch, usual) };
}

/**
 * Starts from the agent's launch and only takes away, so that a setting unknown here cannot come along.
 * `usual` gives the sandbox of a launch that names none.
 */
function takeOver(other: Launch, own: Launch, usual: () => SandboxMode): Launch {
  const { settings } = other;
  const sandbox = argumentsOf(other).sandbox ?? settings.sandbox ?? usual();
  const held = powersOf(own);
  const lacking = [
    ...(other.tasks ? ['--task'] : []),
    ...(rankOf({ sandbox }) > rankOf(own.settings) ? [`the ${sandbox} sandbox`] : []),
    ...[...powersOf(other)].filter(([power]) => !held.has(power)).map(([, option]) => `another ${option}`),
  ];
  if (lacking.length > 0) {
    const message = `That trigger has what this session does not: ${[...new Set(lacking)].join(', ')}.`;
    throw new Failure('agent-limit', message, { fix: ASK_THE_USER });
  }
  const narrowed = Object.fromEntries(POWER_LISTS.map((name) => [name, settings[name]]));
  const scripts = settings['mcp-scripts'] === false && { 'mcp-scripts': false };
  return { ...own, settings: { ...own.settings, ...narrowed, ...scripts, sandbox, model: settings.model } };
}

/** Maps each power to the option that gives it. The agent is told only the option, since a value may be a secret. */
function powersOf(launch: Launch): Map<string, string> {
  const { settings, request } = launch;
  const { configArgs, profile = '', workdir = request.workdir ?? '' } = argumentsOf(launch);
  const byOption: Record<string, string[]> = {
    ...Object.fromEntries(POWER_LISTS.map((name) => [`--${name}`, settings[name] ?? []])),
    '--allow-tool': wordsIn(settings['allow-tool'] ?? []),
    '--mcp-scripts': scriptsOf(settings).map(({ source }) => source),
    '-c': configArgs,
    '--profile': [profile],
    '--codex-home': [userCodexHome(settings['codex-home'])],
    '--user': [request.user ?? ''],
    '--workdir': [workdir],
  };
  return new Map(
    Object.entries(byOption).flatMap(([option, values]) => values.map((value) => [`${option} ${value}`, option])),
  );
}

function argumentsOf({ settings }: Launch): CodexArguments {
  return sortCodexArguments(settings['codex-arg'] ?? []);
}
