import { type Abilities, CONTAINER } from '../../workspace/abilities.ts';

/** The label of each container of a task. Its value is the task's id. */
export const TASK_LABEL = 'codex-devpod.task';

export const TASK_CONTAINER: Abilities = { ...CONTAINER, mountsHostFolders: false };
