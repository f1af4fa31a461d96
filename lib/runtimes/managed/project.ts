import path from 'node:path';
import { caller } from '../../system/caller.ts';
import { configPath, homeFolder, hostPath, isWithin, realPath, statePath } from '../../system/paths.ts';
import { managedKey } from '../../workspace/keys.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';
import { defaultMountSource } from '../devcontainer/layout.ts';

/** A folder that has no devcontainer. */
export interface ManagedProject {
  /** With symbolic links resolved. */
  folder: string;
  name: string;
  key: string;
  /** Where the container sees the folder. */
  directory: string;
  /** Holds the container's home and the files that we make for it. */
  stateFolder: string;
  /** A file that exists while the container is being started or replaced. */
  startingMark: string;
}

/** The git repository around `start`, else `start`. A repository of dotfiles is no project. */
export function findManagedProject(start: string): ManagedProject {
  const repository = defaultMountSource(start);
  return managedProject(privateFolderIn(repository) === undefined ? repository : start);
}

export function managedProject(folder: string): ManagedProject {
  const key = managedKey(folder);
  const name = path.basename(folder) || folder;
  const stateFolder = path.join(workspaceStateFolder(key), 'container');
  const directory = path.posix.join('/workspaces', name);
  return { folder, name, key, directory, stateFolder, startingMark: path.join(stateFolder, 'starting') };
}

/** The container's home, on the host. */
export function homeOf({ stateFolder }: ManagedProject): string {
  return path.join(stateFolder, 'home');
}

/** A folder that no container may have, and that mounting `folder` would give it. */
export function privateFolderIn(folder: string): string | undefined {
  const codexHome = hostPath(caller().env.CODEX_HOME || path.join(homeFolder(), '.codex'));
  return [homeFolder(), codexHome, path.join(homeFolder(), '.ssh'), statePath(), configPath()]
    .map(realPath)
    .find((closed) => isWithin(folder, closed));
}
