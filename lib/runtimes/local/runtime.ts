import { REMOTE_ACCOUNT } from '../../workspace/abilities.ts';
import type { Runtime } from '../runtime.ts';

/** A folder on the host itself. */
export const localRuntime: Runtime = {
  name: 'local',
  abilities: { ...REMOTE_ACCOUNT, isHost: true },
  choices: { local: 'local' },
  selectDirectly: async (request) => (await import('./target.ts')).localTarget(request),
};
