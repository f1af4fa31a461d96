import { CONTAINER } from '../../workspace/abilities.ts';
import type { Runtime } from '../runtime.ts';

/** A project's devcontainer on Docker or Podman. */
export const devcontainerRuntime: Runtime = {
  name: 'devcontainer',
  abilities: { ...CONTAINER, choosesMounts: true },
  choices: { docker: 'Docker', podman: 'Podman' },
  async selectProject(project, request) {
    const engine = (await import('../container/target.ts')).requestedEngine(request);
    const found = await (await import('./find-container.ts')).findContainer(engine, project);
    return (await import('./target.ts')).devcontainerTarget(engine, project, request, found);
  },
  listStacks: async (found) => (await import('./stacks.ts')).devcontainerStacks(found),
  loadChecks: () => import('./doctor.ts'),
};
