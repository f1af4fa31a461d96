/** What a runtime declares about its workspaces. Other code asks these, and never the runtime's name. */
export interface Abilities {
  /** Commands run on the host itself, with the user's own files, ports and Codex. */
  isHost: boolean;
  /** Commands run in a container. Without one, the only boundary is the account that they run in. */
  isContainer: boolean;
  /** The workspace may mount folders of the host, which the guard then has to watch. */
  mountsHostFolders: boolean;
  /** We create the container when there is none, and so choose its mounts. */
  choosesMounts: boolean;
  /** The container is made from the user's settings, such as `--network`, and not from a file of the project. */
  takesContainerSettings: boolean;
}

export const REMOTE_ACCOUNT: Abilities = {
  isHost: false,
  isContainer: false,
  mountsHostFolders: false,
  choosesMounts: false,
  takesContainerSettings: false,
};

export const CONTAINER: Abilities = { ...REMOTE_ACCOUNT, isContainer: true, mountsHostFolders: true };
