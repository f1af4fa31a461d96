import { usageFailure } from '../../system/errors.ts';
import { CONTAINER } from '../../workspace/abilities.ts';
import type { Runtime } from '../runtime.ts';

/** The container that we make for a folder with no devcontainer. */
export const managedRuntime: Runtime = {
  name: 'managed',
  abilities: { ...CONTAINER, choosesMounts: true, takesContainerSettings: true },
  choices: { docker: 'Docker', podman: 'Podman', container: 'Apple container' },
  selectFolder: async (folder, request) => (await import('./select.ts')).selectManaged(folder, request),
  // Only `--runtime container` gets here: the devcontainer runtime takes the other two values first.
  selectProject({ configFile }) {
    const fix = "Leave out --runtime. Apple's runtime is for projects that have no devcontainer.";
    throw usageFailure(`The Dev Containers tools cannot run ${configFile} with Apple's runtime.`, fix);
  },
  listStacks: async (found) => (await import('./stacks.ts')).managedStacks(found),
  listAbandoned: async () => (await import('./clean.ts')).abandonedContainers(),
};
