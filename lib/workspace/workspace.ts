import type { CopySite } from '../git/copy/source.ts';
import type { OwnGit } from '../git/own-git.ts';
import type { Link } from '../link/link.ts';
import type { ContainerSettings } from '../settings/table.ts';
import type { WorkspacePath } from '../system/paths.ts';
import type { Abilities } from './abilities.ts';
import type { Bind } from './binds.ts';
import type { CopyRequest } from './copy.ts';
import type { GateSite } from './gate-site.ts';

/** What the user asked for. It is stored as JSON, so that `resume` finds the workspace again from any folder. */
export interface WorkspaceRequest {
  /** A folder, a DevPod name or an address such as `docker:CONTAINER`. Default: the current project. */
  workspace?: string;
  /** `auto`, or a value that a runtime declares. */
  runtime: string;
  /** The path of the `devcontainer.json` to use. */
  config?: string;
  user?: string;
  /** A relative directory counts from the workspace's own directory. */
  workdir?: string;
  /** Default: a container that exists stays as it is, and a new one gets a git directory of its own. */
  git?: 'own' | 'shared';
  /** The settings for a managed container. They override those that its project remembers. */
  container?: ContainerSettings;
  /** Set for a task. `workspace` is then the project that its copy is made from. */
  copy?: CopyRequest;
}

/** A workspace that has been chosen. Choosing only looks: it starts nothing and runs nothing there. */
export interface WorkspaceTarget {
  /** The same on every run, across restarts and rebuilds, and different for every other workspace. */
  key: string;
  /** A short name for messages. */
  name: string;
  /** Selects this very workspace from any folder, without a question. */
  request: WorkspaceRequest;
  /** The host's folders that the workspace may be able to write, if they are known before it is opened. */
  mountedFolders?: string[];
  /** The folder whose rules hold at the gate. Set if the workspace can have a gate. */
  projectFolder?: string;
  abilities: Abilities;
  /** Finds or starts the workspace and connects. May be called again after the link or the container is gone. */
  open(options: OpenOptions): Promise<Workspace>;
  /** Changes when a new `open` would do more than attach, for a cause that no file shows, such as a newer image. */
  stamp?(): Promise<string>;
  /** Whether an `open` would put it behind the network gate. Only a container that we create can have one. */
  isGated?(): boolean;
  /** The rules for the gate that the project would like, unchecked. */
  suggestedHosts?(): string[];
  /** Takes back what was granted for one run. Called once the run's links are closed. */
  endRun?(): Promise<void>;
  /** Only a workspace that is made from a configuration can be rebuilt. */
  planRebuild?(): Promise<Rebuild>;
  /** Only a container that we make and keep for a folder can be removed by `clean`. */
  planRemoval?(): Promise<Removal>;
}

export interface Removal {
  title: string;
  /** The host's folder that the container was made for. */
  folder: string;
  /** Removes the container, then passes its files to `discard` or their size to `count`. False, with nothing done, if it is in use. */
  run(options: {
    isDryRun: boolean;
    discard: (files: string[]) => void;
    count: (bytes: number) => void;
  }): Promise<boolean>;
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
  /**
   * True for the open that starts a run, which may start, replace or approve what the workspace needs. False connects
   * only to what is running. To keep questions or messages from the user, use `unattended` or `silently`.
   */
  mayStart: boolean;
  /** The sandbox question may yet put a new container behind the gate, so it should be fit for that. */
  mayBeGated?: boolean;
  /** Serves the gate of a container that has restarted behind it, before its life cycle commands run. */
  onGate?(site: GateSite): Promise<void>;
  /** For a workspace that must have Codex before it is open. `id` is the same for as long as that Codex would be. */
  codex?: { id: string; installIn(shared: SharedCodex): Promise<void> };
}

/** A place for a Codex that several workspaces share. */
export interface SharedCodex {
  writer: Link;
  id: string;
  /** A folder of the writer's own in the shared one, if others may write to that. */
  folder?: string;
}

/** The shell's options for each value of `userEnvProbe`. */
export const PROBE_FLAGS = { none: '', loginShell: '-lc', interactiveShell: '-ic', loginInteractiveShell: '-lic' };
export type EnvironmentProbe = keyof typeof PROBE_FLAGS;
export const PROBES = Object.keys(PROBE_FLAGS) as EnvironmentProbe[];

/** With a container's id, this is enough to run a command there again without opening its workspace. */
export interface ExecAs {
  engine: 'docker' | 'podman' | 'container';
  user: string | undefined;
}

/** What one source of a devcontainer's settings says about its ports, unchecked. */
export interface PortAttributes {
  portsAttributes?: unknown;
  otherPortsAttributes?: unknown;
}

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
  /** The id of its container, if an engine of this machine has it. */
  containerId?: string;
  /** Set if that engine runs the workspace's commands itself. */
  execAs?: ExecAs;
  /** The host's folders that the container really mounts, if the engine reports them. */
  binds?: Bind[];
  /** Set if the workspace has a git directory of its own. */
  ownGit?: OwnGit;
  /** Set if the workspace has a task's copy of the repository. */
  copy?: Omit<CopySite, 'link'>;
  /** Set if it shares its Codex with other workspaces on another machine. Only `writer` can install one there. */
  sharedCodex?: SharedCodex;
  /** The workspace can reach the host's git directory although it has its own. */
  gitLeaks?: boolean;
  /** The devcontainer's `forwardPorts`, as written. */
  forwardPorts?: (number | string)[];
  /** Later entries win. */
  portAttributes?: PortAttributes[];
  /** Set if it has no way out but the network gate. */
  gate?: GateSite;
  /** Gives a function that has later opens use the gate, if that can hold it and the user has chosen no network. */
  offerGate?(): Promise<(() => void) | undefined>;
  /** Gives shell lines that run once the environment is known, and may add to it. `$session` is a private folder. */
  setUp?: () => Promise<string>;
}
