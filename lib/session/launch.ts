import { existsSync } from 'node:fs';
import { configFilesOf } from '../../mcp/frame/user-servers.ts';
import { packNames } from '../../mcp/packs/registry.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import { findLinkedWorktree } from '../git/linked-worktree.ts';
import { topOf } from '../git/paths.ts';
import { namedAddress } from '../providers/local/address.ts';
import type { Launch } from '../runs/run.ts';
import type { Invocation, Settings } from '../settings/table.ts';
import { caller } from '../system/caller.ts';
import { hostPath, realPath } from '../system/paths.ts';
import { transcriberOptionsOf } from '../transcription/settings.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { findRepository } from '../worktree/repository.ts';
import { wantsLocalModel } from './provider.ts';

/** What shapes a bridge, beyond its workspace. `--yes` is not kept: it covers what was asked for then, not later. */
const KEPT = [
  'sandbox',
  'forward',
  'model',
  'oss-server-url',
  'remory',
  'version',
  'sync',
  'remote-codex',
  'remote-dir',
  'codex-arg',
  'tools',
  'allow-tool',
  'mcp-config',
] as const;
const KEPT_PATHS = ['fixture', 'codex', 'codex-home', 'model-path', 'tools-venv'] as const;
const KEPT_FLAGS = ['oss', 'online-training'] as const;

/** The settings of a command line that a run carries, for a workspace that has been chosen. */
export function launchIn(
  { key, name, request }: WorkspaceTarget,
  { options, rest }: Pick<Invocation, 'options' | 'rest'>,
): Launch {
  const given = {
    'codex-home': caller().env.CODEX_HOME || undefined,
    ...options,
    tools: packNames(options.tools ?? []),
    'mcp-config': configFilesOf(options),
    'codex-arg': [...(options['codex-arg'] ?? []), ...rest],
  };
  const codexArgs = sortCodexArguments(given['codex-arg']);
  // The service that runs it later has none of this terminal's variables.
  given['oss-server-url'] = wantsLocalModel(options, codexArgs)
    ? namedAddress(options['oss-server-url'], codexArgs.localProvider)
    : undefined;
  const settings: Record<string, unknown> = {};
  for (const setting of KEPT) if (given[setting]?.length) settings[setting] = given[setting];
  for (const setting of KEPT_PATHS)
    if (given[setting])
      settings[setting] = setting === 'codex' && !given.codex?.includes('/') ? given.codex : hostPath(given[setting]);
  for (const setting of KEPT_FLAGS) if (given[setting] !== undefined) settings[setting] = given[setting];
  if (options['mcp-scripts'] === false) settings['mcp-scripts'] = false;
  if (given.tools.includes('transcription')) Object.assign(settings, transcriptionSettings(options));
  return { key, name, request, settings, ...worktreeOf(options) };
}

/** With --worktree, `workspace` has become the folder in the worktree. */
function worktreeOf({ worktree: name, workspace }: Settings): Pick<Launch, 'worktree'> {
  if (name === undefined || workspace === undefined || !existsSync(workspace)) return {};
  const top = topOf(realPath(workspace));
  if (top === undefined || !findLinkedWorktree(top)) return {};
  return { worktree: { name, top, main: findRepository(top).main } };
}

function transcriptionSettings(options: Settings): Settings {
  const all = { ...options, 'transcription-model': transcriberOptionsOf(options).model };
  return Object.fromEntries(
    Object.entries(all).filter(([name, value]) => name.startsWith('transcription-') && value !== undefined),
  );
}
