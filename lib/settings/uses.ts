import { type SettingName, SETTINGS, settingsIn } from './table.ts';

/** The settings that choose a workspace, and start it if need be. */
export const WORKSPACE_SETTINGS: SettingName[] = [...settingsIn('Workspace', 'Managed container'), 'yes', 'service'];

/** The settings that say how Codex runs there. */
export const CODEX_SETTINGS = settingsIn('Access', 'Network gate', 'Model', 'Tool', 'Codex', 'Remory', 'Transcription');

export const SESSION_SETTINGS: SettingName[] = [...WORKSPACE_SETTINGS, ...CODEX_SETTINGS, 'notify'];

/** The settings of a command that queues runs. */
export const RUN_SETTINGS = SESSION_SETTINGS.filter((name) => SETTINGS[name].run !== 'refuses');

/** The settings that narrow a listing to one workspace. */
export const FILTER_SETTINGS: SettingName[] = ['workspace', 'worktree', 'runtime', 'config'];

export function without(settings: SettingName[], ...unused: SettingName[]): SettingName[] {
  return settings.filter((name) => !unused.includes(name));
}
