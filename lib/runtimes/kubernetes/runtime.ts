import { CONTAINER } from '../../workspace/abilities.ts';
import type { Runtime } from '../runtime.ts';

/** A pod that someone else starts and stops. The pods of tasks are made in this folder too. */
export const kubernetesRuntime: Runtime = {
  name: 'kubernetes',
  abilities: { ...CONTAINER, mountsHostFolders: false },
  addresses: [
    {
      form: 'k8s://[CONTEXT]/NAMESPACE/POD',
      select: async (rest, request) => (await import('./target.ts')).podTarget(rest, request),
    },
  ],
  async listStacks() {
    const clusters = (await import('./recent.ts')).recentClusters();
    return clusters.length > 0 ? (await import('./stacks.ts')).podStacks(clusters) : [];
  },
  loadChecks: () => import('./doctor.ts'),
};
