import { CONTAINER } from '../../workspace/abilities.ts';
import type { Runtime } from '../runtime.ts';

/** A container that someone else starts and stops. */
export const containerRuntime: Runtime = {
  name: 'container',
  abilities: CONTAINER,
  addresses: [
    {
      form: 'docker:CONTAINER',
      allows: ['docker', 'podman'],
      select: async (name, request) => (await import('./target.ts')).containerTarget(name, request),
    },
  ],
};
