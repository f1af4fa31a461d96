import { containerSettingsOf } from '../runtimes/managed/settings.ts';
import type { Settings } from '../settings/table.ts';
import type { WorkspaceRequest } from '../workspace/workspace.ts';

/** What a client asks of a session. It is plain data, so it can be stored or sent to another process. */
export interface SessionSpec {
  /** Resolved, with absolute paths. */
  settings: Settings;
  /** The settings that the user gave for this very session, as opposed to those configured for all. */
  typed?: Settings;
  /** A workspace that was chosen before. Default: the one that the settings name. */
  request?: WorkspaceRequest;
}

export function requestOf(settings: Settings): WorkspaceRequest {
  const { workspace, runtime = 'auto', config, user, workdir, git } = settings;
  return { workspace, runtime, config, user, workdir, git, container: containerSettingsOf(settings) };
}
