import { SETTING_GROUPS as GROUPS, type SettingName } from '../settings/table.ts';

/** For a command that reaches a workspace, and starts it if need be. */
export const OF_WORKSPACE: SettingName[] = [...GROUPS.Workspace, ...GROUPS['Managed container'], 'yes'];

/** For one that runs Codex there. */
export const OF_SESSION: SettingName[] = [
  ...OF_WORKSPACE,
  ...GROUPS.Access,
  ...GROUPS.Model,
  ...GROUPS.Tool,
  ...GROUPS.Codex,
  ...GROUPS.Remory,
  ...GROUPS.Transcription,
];

/** For one that queues runs, which forward no ports and start no trainer. */
export const OF_RUNS = without(OF_SESSION, 'port', 'training-gpus', 'train-python');

/** For a listing that can be narrowed to one workspace. */
export const OF_FILTER: SettingName[] = ['workspace', 'worktree', 'runtime', 'config'];

export function without(settings: SettingName[], ...unused: SettingName[]): SettingName[] {
  return settings.filter((name) => !unused.includes(name));
}
