/** The labels of a managed container. We change no container that lacks them. */
export const LABELS = {
  /** The project's folder on the host. */
  folder: 'codex-devpod.folder',
  /** A digest of the settings that the container was made with. */
  settings: 'codex-devpod.settings',
  /** A digest of all else that the container was made from, such as the image's id. */
  makeup: 'codex-devpod.makeup',
} as const;
