import { existsSync } from 'node:fs';
import { packNames } from '../../mcp/packs/registry.ts';
import { sortCodexArguments } from '../codex/arguments.ts';
import { findLinkedWorktree } from '../git/linked-worktree.ts';
import { topOf } from '../git/paths.ts';
import { namedAddress } from '../providers/local/address.ts';
import type { Launch } from '../runs/run.ts';
import { variablesToStore } from '../runs/variables.ts';
import { pickSettings, type Settings, SETTINGS, settingsIn } from '../settings/table.ts';
import { CODEX_SETTINGS } from '../settings/uses.ts';
import { caller } from '../system/caller.ts';
import { usageFailure } from '../system/errors.ts';
import { hostPath, realPath } from '../system/paths.ts';
import type { TaskTemplate, TaskWishes } from '../tasks/plan.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { findRepository } from '../worktree/repository.ts';
import { wantsLocalModel } from './provider.ts';
import { requestOf, type SessionSpec } from './spec.ts';
import { selectTarget } from './workspace.ts';

/** A spec's workspace and settings, in a form that a run can carry to another process. */
export async function launchOf(spec: SessionSpec): Promise<Launch> {
  refuseClientArguments(spec.typed?.['codex-arg'] ?? []);
  const target = await selectTarget(spec);
  // A workspace remembers its container's settings once it is opened. Until then, the launch must carry them.
  const { container } = requestOf(spec.settings);
  const request = { ...target.request, ...(target.abilities.choosesMounts && { container }) };
  return launchIn({ ...target, request }, spec.settings);
}

/** A launch whose runs start tasks. This reaches their place, and asks all that their start would ask. */
export async function taskLaunchOf(
  { settings, typed, request }: SessionSpec,
  wishes: TaskWishes,
): Promise<TaskTemplate> {
  refuseClientArguments(typed?.['codex-arg'] ?? []);
  const planned = await (await import('../tasks/plan.ts')).planTasks(request ?? requestOf(settings), wishes);
  const launch = launchIn(planned, settings);
  return { ...launch, tasks: planned.tasks, variables: { ...launch.variables, ...planned.variables } };
}

/** The launch of a workspace that has been chosen. */
export function launchIn(
  { key, name, request }: Pick<WorkspaceTarget, 'key' | 'name' | 'request'>,
  settings: Settings,
): Launch {
  const codexArgs = sortCodexArguments(settings['codex-arg'] ?? []);
  const tools = packNames(settings.tools ?? []);
  // The service that runs it later has few of this caller's variables.
  const { CODEX_HOME } = caller().env;
  const given: Settings = {
    'codex-home': CODEX_HOME && hostPath(CODEX_HOME),
    ...settings,
    tools,
    'oss-server-url': wantsLocalModel(settings, codexArgs)
      ? namedAddress(settings['oss-server-url'], codexArgs.localProvider)
      : undefined,
  };
  const idle = tools.includes('transcription') ? [] : settingsIn('Transcription');
  const kept = CODEX_SETTINGS.filter((one) => !SETTINGS[one].run && !idle.includes(one) && String(given[one]) !== '');
  return {
    key,
    name,
    request,
    settings: pickSettings(given, kept),
    variables: variablesToStore(),
    ...worktreeOf(settings),
  };
}

/** Monitor and trigger runs may schedule themselves. A task may not. */
export function withScheduler(launch: Launch): Launch {
  if (launch.tasks) return launch;
  const { tools = [] } = launch.settings;
  return { ...launch, settings: { ...launch.settings, tools: packNames([...tools, 'scheduler']) } };
}

/** A run starts neither the TUI nor `codex exec`, so of their own options only the model has a meaning. */
function refuseClientArguments(words: string[]): void {
  const unusable = sortCodexArguments(words).clientArgs.find((word) => !word.startsWith('--model='));
  if (unusable === undefined) return;
  throw usageFailure(
    `A run cannot pass ${unusable} to Codex.`,
    'It takes -c, --enable, --disable, --profile, --model, --sandbox, --ask-for-approval, --cd, --add-dir and --search.',
  );
}

/** With --worktree, `workspace` has become the folder in the worktree. */
function worktreeOf({ worktree: name, workspace }: Settings): Pick<Launch, 'worktree'> {
  if (name === undefined || workspace === undefined || !existsSync(hostPath(workspace))) return {};
  const top = topOf(realPath(hostPath(workspace)));
  if (top === undefined || !findLinkedWorktree(top)) return {};
  return { worktree: { name, top, main: findRepository(top).main } };
}
