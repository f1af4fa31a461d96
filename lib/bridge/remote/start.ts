import type { Script } from '../../link/link.ts';
import { type HostCodex, versionDifference } from '../../provision/host-codex.ts';
import { locateCodex } from '../../provision/locate.ts';
import type { CodexPolicy } from '../../provision/policy.ts';
import { warn } from '../../system/dialog.ts';
import { hasCode } from '../../system/errors.ts';
import { cachePath } from '../../system/paths.ts';
import type { OpenOptions, Workspace, WorkspaceTarget } from '../../workspace/workspace.ts';
import { ExecServer } from './exec-server.ts';
import { launchExecServer } from './launch.ts';
import { Ownership } from './strays.ts';

export interface CodexChoice {
  hostCodex: HostCodex;
  codexPolicy: CodexPolicy;
}

/** Starts exec-server in the workspace: in one command if Codex is there already, else after installing it. */
export async function startExecServer(
  workspace: Workspace,
  { hostCodex, codexPolicy, target }: CodexChoice & { target: WorkspaceTarget },
  options: OpenOptions,
): Promise<ExecServer> {
  const start = async (locate: Script): Promise<ExecServer> => {
    const launched = await launchExecServer(workspace, locate);
    return ExecServer.greet(launched, workspace.abilities.isHost ? undefined : new Ownership(target, launched));
  };
  if (workspace.abilities.isHost) return start(codexAt(hostCodex.executable, cachePath('local')));
  try {
    const server = await start(locateCodex(hostCodex, codexPolicy));
    const executorVersion = server.greeting.environmentInfo?.executorVersion;
    if (executorVersion && executorVersion !== hostCodex.version) {
      warn(versionDifference(executorVersion, hostCodex));
    }
    return server;
  } catch (error) {
    // Provisioning probes what is there, so it also replaces a damaged copy.
    if (!hasCode(error, 'exec-server')) throw error;
  }
  const { installShared, provisionCodex } = await import('../../provision/install.ts');
  if (workspace.sharedCodex) await installShared(workspace.sharedCodex, hostCodex, codexPolicy, options);
  const { codex, place } = await provisionCodex(workspace.link, hostCodex, codexPolicy, options);
  return start(codexAt(codex, place));
}

export function codexOffer({ hostCodex, codexPolicy }: CodexChoice): OpenOptions['codex'] {
  return {
    id: JSON.stringify([hostCodex.version, codexPolicy]),
    installIn: async (shared) =>
      (await import('../../provision/install.ts')).installShared(shared, hostCodex, codexPolicy, { mayStart: true }),
  };
}

function codexAt(codex: string, place: string): Script {
  return { text: '', variables: { codex, codex_place: place } };
}
