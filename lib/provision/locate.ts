import locate from '../../remote-scripts/locate-codex.sh';
import places from '../../remote-scripts/places.sh';
import type { Script } from '../link/link.ts';
import { SHARED_CODEX_TARGET } from '../workspace/shared-codex.ts';
import type { HostCodex } from './host-codex.ts';
import type { CodexPolicy } from './policy.ts';

/**
 * A prelude for a script in the workspace. If the Codex that the policy wants is there, it sets `codex` and
 * `codex_place`, our private folder; otherwise both are empty. Its other names all begin with `codex_`.
 */
export function locateCodex(host: HostCodex, policy: CodexPolicy): Script {
  const { version, remoteCodex = '', remoteDir = '' } = policy;
  return {
    text: places + locate,
    // Nothing is ever installed under the name `latest`, so it always takes the slow path.
    variables: {
      codex_version: version === 'host' ? host.version : version,
      codex_given: remoteCodex,
      codex_base: remoteDir,
      codex_shared: SHARED_CODEX_TARGET,
    },
  };
}
