import type { SandboxPolicy } from '../../codex/protocol.ts';
import { rankOf } from '../../codex/sandbox-modes.ts';
import { type Fields, fieldsOf, listOf } from '../../system/fields.ts';
import { workspacePath } from '../../system/paths.ts';
import { changedPermissions } from '../permissions.ts';
import type { ExecServer } from '../remote/exec-server.ts';
import { findSandboxProblem } from '../sandbox.ts';
import { sortClientConfig, withSessionTables } from './client-config.ts';
import type { FrontContext } from './handler.ts';
import { OPENINGS, type Pins } from './pins.ts';

const [READ_ONLY, WORKSPACE_WRITE, FULL_ACCESS] = [0, 1, 2];
const CHANGES = ['turn/start', 'thread/settings/update'];

const probes = new WeakMap<ExecServer, Promise<string | undefined>>();

/** Holds an editor's request to what the user has allowed the session. Gives a warning for each thing that it loses. */
export async function limitRequest(method: string, params: Fields, context: FrontContext): Promise<string[]> {
  const { pins } = context;
  const isOpening = OPENINGS.includes(method);
  if (!isOpening && !CHANGES.includes(method)) return [];
  const warnings: string[] = [];
  if (isOpening) {
    const { kept, refused } = sortClientConfig(params.config);
    params.config = await withSessionTables(kept, pins);
    if (refused.length > 0)
      warnings.push(`Not using the editor's settings ${refused.join(', ')}. Put them in Codex's config.toml.`);
  }
  const { approvalPolicy } = pins.permissions;
  if (approvalPolicy === 'untrusted' || (isOpening && !params.approvalPolicy)) params.approvalPolicy = approvalPolicy;

  const wanted = changedPermissions(isOpening ? { sandbox: params.sandbox } : {}, params);
  if (!wanted.sandbox && !wanted.permissions && !isOpening) return warnings;
  const { granted, isNarrower } = await grant(wanted, context);
  if (isNarrower) {
    const [asked, given] = [wanted, granted].map(({ permissions, sandbox }) => String(permissions ?? sandbox));
    warnings.push(
      `The editor asks for ${asked}, and you have allowed ${given}. For more, set "sandbox" in codex-devpod's config.toml.`,
    );
  }
  params.permissions = granted.permissions ?? null;
  if (isOpening) params.sandbox = granted.sandbox ?? null;
  else
    params.sandboxPolicy = granted.permissions ? null : policyOf(rankOf(granted), fieldsOf(params.sandboxPolicy), pins);
  return warnings;
}

async function grant(wanted: Fields, { pins, remote }: FrontContext): Promise<{ granted: Fields; isNarrower?: true }> {
  const allowed = pins.permissions;
  const [rank, limit] = [rankOf(wanted), rankOf(allowed)];
  if (!wanted.sandbox && (!wanted.permissions || wanted.permissions === allowed.permissions))
    return { granted: allowed };
  // The reach of a profile of the user's own is unknown, so only full access covers it.
  if (limit !== FULL_ACCESS && (rank === -1 || rank > limit)) return { granted: allowed, isNarrower: true };
  if (rank !== WORKSPACE_WRITE || limit !== FULL_ACCESS) return { granted: wanted };
  // Where Codex's sandbox cannot start, the user has agreed that the workspace takes its place.
  const server = await remote.liveServer();
  const probe = probes.get(server) ?? findSandboxProblem(server);
  probes.set(server, probe);
  return { granted: (await probe) === undefined ? wanted : allowed };
}

function policyOf(rank: number, asked: Fields, pins: Pins): SandboxPolicy {
  if (rank === FULL_ACCESS) return { type: 'dangerFullAccess' };
  const isFree = rankOf(pins.permissions) === FULL_ACCESS;
  const networkAccess = asked.networkAccess === true && (isFree || pins.allowsNetwork);
  if (rank === READ_ONLY) return { type: 'readOnly', networkAccess };
  return {
    type: 'workspaceWrite',
    // A folder within an allowed one adds nothing, and could be a link that leads out of it.
    writableRoots: listOf(asked.writableRoots)
      .map((root) => workspacePath('/', String(root)))
      .filter((root) => isFree || pins.addedDirectories.includes(root)),
    networkAccess,
    excludeTmpdirEnvVar: asked.excludeTmpdirEnvVar === true,
    excludeSlashTmp: asked.excludeSlashTmp === true,
  };
}
