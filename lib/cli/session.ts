import path from 'node:path';
import { type Bridge, openBridge } from '../bridge/bridge.ts';
import { readProfile, userCodexHome } from '../bridge/host/codex-home.ts';
import type { FixtureModel } from '../providers/fixture/server.ts';
import { findHostCodex, type HostCodex } from '../provision/host-codex.ts';
import { DEFAULT_POLICY, validatePolicy } from '../provision/policy.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { usageFailure } from '../system/errors.ts';
import { isShellName, quoteCommand } from '../system/quote.ts';
import { sayLast } from '../system/terminal.ts';
import { startInForeground } from '../system/tether.ts';
import { selectWorkspace } from '../workspace/select.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';
import { type CodexArguments, sortCodexArguments } from './codex-arguments.ts';
import type { Invocation, Settings } from './options.ts';
import { withScope } from './signals.ts';

const TOKEN_VARIABLE = 'CODEX_DEVPOD_BRIDGE_TOKEN';

/** One of Codex's own clients, run against a bridge. */
export interface Client {
  kind: 'tui' | 'exec';
  request: WorkspaceRequest;
  /** Its whole argument list, given the options that connect it and the user's own. */
  commandLine(parts: { connection: string[]; forwarded: string[]; bridge: Bridge }): string[];
}

/** Opens a bridge, runs the client on it with our terminal, and gives the client's exit status. */
export async function runClient(invocation: Invocation, client: Client): Promise<number> {
  const { options, rest } = invocation;
  const codexArgs = sortCodexArguments([...(options['codex-arg'] ?? []), ...rest]);
  return withScope(async (scope) => {
    const { bridge, hostCodex, fixture } = await open(options, codexArgs, client, scope.cleanup);
    scope.cleanup.add(() => {
      const id = bridge.conversations.latestId;
      if (id) sayLast(`The bridge has closed. To continue this conversation, run:\n${resumeCommand(invocation, id)}`);
    });
    const args = client.commandLine({
      connection: ['--remote', bridge.url, '--remote-auth-token-env', TOKEN_VARIABLE],
      forwarded: [...(options.model ? [`--model=${options.model}`] : []), ...codexArgs.clientArgs],
      bridge,
    });
    const env = { ...bridge.clientEnv, PATH: clientPath(hostCodex), [TOKEN_VARIABLE]: bridge.token };
    const program = startInForeground(hostCodex.executable, args, { cwd: bridge.anchor, env });
    const status = await Promise.race([
      scope.attend(program),
      bridge.broken.then((failure) => Promise.reject(failure)),
    ]);
    if (status === 0 && client.kind === 'exec') fixture?.verify();
    return status;
  });
}

export function requestOf({ workspace, runtime = 'auto', config, user, workdir }: Settings): WorkspaceRequest {
  return { workspace, runtime, config, user, workdir };
}

async function open(
  options: Settings,
  codexArgs: CodexArguments,
  { kind, request }: Client,
  cleanup: Cleanup,
): Promise<{ bridge: Bridge; hostCodex: HostCodex; fixture: FixtureModel | undefined }> {
  const codexPolicy = validatePolicy({
    version: options.version ?? DEFAULT_POLICY.version,
    sync: options.sync ?? DEFAULT_POLICY.sync,
    remoteCodex: options['remote-codex'],
    remoteDir: options['remote-dir'],
  });
  const forwardedVariables = (options.forward ?? []).map(forwardedVariable);
  const codexHome = userCodexHome(options['codex-home']);
  const fixture = options.fixture === undefined ? undefined : await startFixture(options.fixture, cleanup);
  const target = await selectWorkspace({ ...request, workdir: codexArgs.workdir ?? request.workdir });
  const hostCodex = await findHostCodex(options.codex);
  const bridge = await openBridge(
    {
      target,
      hostCodex,
      codexPolicy,
      codexHome,
      configArgs: codexArgs.configArgs,
      profile: codexArgs.profile === undefined ? {} : await readProfile(codexHome, codexArgs.profile),
      provider: fixture,
      clientName: kind === 'tui' ? 'codex-tui' : 'codex_exec',
      sandbox: codexArgs.sandbox ?? options.sandbox,
      // As in plain `codex exec`, there is no one to ask.
      approvalPolicy: kind === 'exec' ? 'never' : codexArgs.approvalPolicy,
      forwardedVariables,
      yes: options.yes ?? false,
    },
    cleanup,
  );
  return { bridge, hostCodex, fixture };
}

/** Shows the TUI its own bubblewrap. Otherwise it asks the user to install one, though nothing runs on the host. */
function clientPath(codex: HostCodex): string {
  return [process.env.PATH, codex.package && path.join(codex.package.folder, 'codex-resources')]
    .filter(Boolean)
    .join(path.delimiter);
}

async function startFixture(file: string, cleanup: Cleanup): Promise<FixtureModel> {
  const { readFixture } = await import('../providers/fixture/format.ts');
  const { serveFixture } = await import('../providers/fixture/server.ts');
  const fixture = await serveFixture(readFixture(file));
  cleanup.add(() => fixture.close());
  return fixture;
}

function forwardedVariable(what: string): string {
  const name = what.replace(/^env:/, '');
  if (name === what || !isShellName(name)) throw usageFailure(`--forward cannot be ${what}.`, 'Use env:NAME.');
  return name;
}

/** Repeats the typed options that a conversation does not remember and cannot go on without. */
function resumeCommand({ typed }: Invocation, id: string): string {
  const files = (['codex-home', 'fixture'] as const).flatMap((name) =>
    typed[name] ? [`--${name}`, path.resolve(typed[name])] : [],
  );
  return quoteCommand(['codex-devpod', ...files, ...(typed.sandbox ? ['--sandbox', typed.sandbox] : []), 'resume', id]);
}
