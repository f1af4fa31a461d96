import path from 'node:path';
import { codexServerTable, refuseClashes, refuseRewritable } from '../../mcp/frame/user-servers.ts';
import { userServers } from '../../mcp/packs/choice.ts';
import type { Settings } from '../settings/table.ts';
import { type Fields, fieldsOf } from '../system/fields.ts';
import { readToml } from '../system/toml.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import { hostFoldersOf } from './host-folders.ts';

export interface OutsideServers {
  /** The servers as entries of Codex's `mcp_servers`. */
  settings: Fields;
  /** Some workspaces tell their folder on the host only once they are open. No server has started by then. */
  checkAgainst(workspace: Workspace): void;
}

/** The servers that a session gets besides the packs and those of Codex's own configuration. */
export async function outsideServers(
  settings: Settings,
  target: WorkspaceTarget,
  { codexHome, profile }: { codexHome: string; profile: Fields },
): Promise<OutsideServers> {
  const servers = await userServers(settings);
  refuseRewritable(servers, settings, hostFoldersOf(target));
  if (servers.length > 0) {
    const file = path.join(codexHome, 'config.toml');
    refuseClashes(servers, Object.keys(fieldsOf((await readToml(file))?.mcp_servers)), file);
    refuseClashes(servers, Object.keys(fieldsOf(profile.mcp_servers)), "Codex's profile");
  }
  return {
    settings: codexServerTable(servers),
    checkAgainst: ({ hostFolder }) => refuseRewritable(servers, settings, hostFolder ? [hostFolder] : []),
  };
}
