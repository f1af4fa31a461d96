import type { Authority } from '../../mcp/frame/tool.ts';
import { configFilesOf, scriptsOf } from '../../mcp/frame/user-servers.ts';
import { wordsIn } from '../../mcp/packs/registry.ts';
import { type CodexArguments, sortCodexArguments } from '../codex/arguments.ts';
import { userCodexHome } from '../codex/home.ts';
import { SANDBOX_MODES, type SandboxMode } from '../codex/sandbox-modes.ts';
import type { Launch } from '../runs/run.ts';
import type { Settings } from '../settings/table.ts';
import { Failure } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import { answersKey, recall } from '../workspace/memory.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { launchIn } from './launch.ts';

const ASK_THE_USER = 'Ask the user to do it with `codex-devpod trigger`.';
const PROFILES: Record<string, SandboxMode> = {
  ':read-only': 'read-only',
  ':workspace': 'workspace-write',
  ':danger-full-access': 'danger-full-access',
};

export interface AgentSession {
  options: Settings;
  codexArgs: CodexArguments;
  target: WorkspaceTarget;
  /** The bridge's sandbox and approval fields, as they are now. */
  permissions(): Fields;
}

/** A turn or a sub-agent may have a narrower sandbox than its session. Undefined under a custom permission profile. */
export function sandboxOf(session: AgentSession, turnSandbox?: string): SandboxMode | undefined {
  const { sandbox: mode, permissions: profile } = session.permissions();
  const granted = typeof profile === 'string' ? PROFILES[profile] : mode;
  return SANDBOX_MODES[Math.min(rankOf(granted), rankOf(turnSandbox ?? granted))];
}

/** What an agent may hand on to later runs. */
export function authorityOf(session: AgentSession, turnSandbox: string | undefined): Authority {
  const { options, codexArgs, target } = session;
  const { approvalPolicy } = session.permissions();
  const [granted, sandbox] = [sandboxOf(session), sandboxOf(session, turnSandbox)];
  if (!granted || !sandbox) {
    const message = 'This session has custom permissions, which a later run cannot be held to.';
    throw new Failure('agent-limit', message, { fix: ASK_THE_USER });
  }
  const args = [
    // The launch names the model by itself.
    ...codexArgs.configArgs.filter((word) => word !== `--config=model=${JSON.stringify(options.model)}`),
    ...(codexArgs.profile === undefined ? [] : [`--profile=${codexArgs.profile}`]),
    ...(typeof approvalPolicy === 'string' ? [`--ask-for-approval=${approvalPolicy}`] : []),
  ];
  // A run's own trigger repeats its arguments, which must not grow along a chain.
  const distinct = args.filter((word, index) => args.lastIndexOf(word) === index);
  // The sandbox is named, so that neither Codex's settings nor a remembered answer can widen it later.
  const launch = launchIn(target, { options: { ...options, sandbox, 'codex-arg': distinct }, rest: [] });
  const usual = (): SandboxMode =>
    (codexArgs.sandbox ?? options.sandbox)
      ? (recall(answersKey(target.key)).sandboxFallback ?? 'workspace-write')
      : granted;
  return { launch, takeOver: (other) => takeOver(other, launch, usual) };
}

/**
 * Starts from the agent's launch and only takes away, so that a setting unknown here cannot come along.
 * `usual` gives the sandbox of a launch that names none.
 */
function takeOver(other: Launch, own: Launch, usual: () => SandboxMode): Launch {
  const settings = other.settings as Settings;
  const sandbox = argumentsOf(other).sandbox ?? settings.sandbox ?? usual();
  const held = powersOf(own);
  const lacking = [
    ...(rankOf(sandbox) > rankOf(own.settings.sandbox) ? [`the ${sandbox} sandbox`] : []),
    ...[...powersOf(other)].filter(([power]) => !held.has(power)).map(([, option]) => `another ${option}`),
  ];
  if (lacking.length > 0) {
    const message = `That trigger has what this session does not: ${[...new Set(lacking)].join(', ')}.`;
    throw new Failure('agent-limit', message, { fix: ASK_THE_USER });
  }
  const { forward, tools, model, 'allow-tool': allowed, 'mcp-config': files, 'mcp-scripts': scripts } = settings;
  const servers = { 'mcp-config': files, ...(scripts === false && { 'mcp-scripts': false }) };
  return { ...own, settings: { ...own.settings, sandbox, forward, tools, model, 'allow-tool': allowed, ...servers } };
}

/** Each with the option that gives it. Only that is told to the agent, as a value may be a secret. */
function powersOf(launch: Launch): Map<string, string> {
  const { forward = [], tools = [], 'allow-tool': allowed = [], 'codex-home': home } = launch.settings;
  const { configArgs, profile = '', workdir = launch.request.workdir ?? '' } = argumentsOf(launch);
  const byOption = {
    '--forward': forward,
    '--tools': tools,
    '--allow-tool': wordsIn(allowed),
    '--mcp-config': configFilesOf(launch.settings),
    '--mcp-scripts': scriptsOf(launch.settings).map(({ source }) => source),
    '-c': configArgs,
    '--profile': [profile],
    '--codex-home': [userCodexHome(home)],
    '--user': [launch.request.user ?? ''],
    '--workdir': [workdir],
  };
  return new Map(
    Object.entries(byOption).flatMap(([option, values]) => values.map((value) => [`${option} ${value}`, option])),
  );
}

function argumentsOf({ settings }: Launch): CodexArguments {
  return sortCodexArguments((settings as Settings)['codex-arg'] ?? []);
}

/** Below zero for anything but a mode. */
function rankOf(mode: unknown): number {
  return SANDBOX_MODES.findIndex((known) => known === mode);
}
