import type { OwnGit } from '../git/own-git.ts';
import type { Link } from '../link/link.ts';
import type { ContainerSettings } from '../settings/table.ts';
import type { WorkspacePath } from '../system/paths.ts';
import type { Abilities } from './abilities.ts';
import type { Bind } from './binds.ts';

/** What the user asked for. It is stored as JSON, so that `resume` finds the workspace again from any folder. */
export interface WorkspaceRequest {
  /** A folder, a DevPod name, `devpod:NAME`, `docker:CONTAINER` or `ssh://…`. Default: the current project. */
  workspace?: string;
  runtime: 'auto' | 'devpod' | 'devsy' | 'docker' | 'podman' | 'container' | 'local';
  /** Which `devcontainer.json`. */
  config?: string;
  user?: string;
  /** A relative one counts from the workspace's own directory. */
  workdir?: string;
  /** Default: a container that exists stays as it is, and a new one gets a git directory of its own. */
  git?: 'own' | 'shared';
  /** For a managed container: laid over those that its project remembers. */
  container?: ContainerSettings;
}

/** A workspace that has been chosen. Choosing only looks: it starts nothing and runs nothing there. */
export interface WorkspaceTarget {
  /** The same on every run, across restarts and rebuilds, and different for every other workspace. */
  key: string;
  /** Short, for people. */
  name: string;
  /** Selects this very workspace from any folder, without a question. */
  request: WorkspaceRequest;
  /** The host's folders that it may be able to write to, where that is known before it is opened. */
  mountedFolders?: string[];
  abilities: Abilities;
  /** Finds or starts it and connects. May be called again after the link or the container is gone. */
  open(options: OpenOptions): Promise<Workspace>;
  /** Takes back what was granted for one run. Called once the run's links are closed. */
  endRun?(): Promise<void>;
  /** Only a workspace that is made from a configuration can be rebuilt. */
  planRebuild?(): Promise<Rebuild>;
}

export interface Rebuild {
  /** What the container has that a new one will not, a line for each. None if there is no container. */
  losses: string[];
  /** Removes the container once all that the new one needs is approved. The next `open` finds or makes the new one. */
  run(options: OpenOptions): Promise<void>;
}

export function lossesText(losses: string[]): string {
  if (losses.length === 0) return 'A rebuild loses nothing.';
  return `A rebuild keeps the project, its named volumes and its conversations. It loses:${losses.map((loss) => `\n  - ${loss}`).join('')}`;
}

export interface OpenOptions {
  /** False while Codex owns the terminal: ask nothing, print nothing and start nothing. */
  mayStart: boolean;
}

export type EnvironmentProbe = 'none' | 'loginShell' | 'interactiveShell' | 'loginInteractiveShell';

export const PROBE_FLAGS: Record<EnvironmentProbe, string> = {
  none: '',
  loginShell: '-lc',
  interactiveShell: '-ic',
  loginInteractiveShell: '-lic',
};

/** Where work happens. */
export interface Workspace {
  abilities: Abilities;
  link: Link;
  /** Undefined: wherever the link starts a command, such as an SSH user's home. */
  directory: WorkspacePath | undefined;
  /** Variables for every command, beyond what the link gives; null unsets one. */
  environment: Record<string, string | null>;
  /** How the user's shell is run, once, to learn its environment. */
  environmentProbe: EnvironmentProbe;
  /** The project's folder on the host, if it has one. */
  hostFolder?: string;
  /** The host's folders that its container really mounts, where the engine tells. */
  binds?: Bind[];
  /** Set if it has a git directory of its own. */
  ownGit?: OwnGit;
  /** It can reach the host's git directory all the same. */
  gitLeaks?: boolean;
  /** The devcontainer's `forwardPorts`, as written. */
  forwardPorts?: (number | string)[];
  /** Gives shell lines that run once the environment is known, and may add to it. `$session` is a private folder. */
  setUp?: () => Promise<string>;
}
