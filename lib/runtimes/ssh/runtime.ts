import { REMOTE_ACCOUNT } from '../../workspace/abilities.ts';
import type { Runtime } from '../runtime.ts';

/** A folder on any host that the user's `ssh` reaches. */
export const sshRuntime: Runtime = {
  name: 'ssh',
  abilities: REMOTE_ACCOUNT,
  addresses: [
    { form: 'ssh://HOST/DIR', select: async (_, request) => (await import('./target.ts')).sshTarget(request) },
  ],
  loadChecks: () => import('./doctor.ts'),
};
