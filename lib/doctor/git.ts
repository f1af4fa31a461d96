import { type CheckResult, ok, warning } from '../runtimes/checks.ts';
import { fromRaw, shownRaw } from '../system/raw-path.ts';
import { listBatches } from '../workspace/planted/quarantine.ts';
import { canWrite, gitDirectoryOf, liesIn, reachOf } from '../workspace/planted/reach.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Says which git directory a container can write, and what the guard has switched off in its folders. */
export function checkGit(workspace: Workspace): CheckResult {
  const reach = reachOf(workspace);
  const real = reach.places.flatMap((place) => gitDirectoryOf(fromRaw(place))).find((git) => canWrite(reach, git));
  const shared = real && `The container has the real git directory, ${shownRaw(real)}, and can change its history.`;
  const kind =
    workspace.ownGit && !workspace.gitLeaks
      ? 'The container has a git directory of its own.'
      : (shared ?? 'The container can write no git directory of the project.');
  const switchedOff = listBatches().flatMap(({ id, items }) =>
    items.filter(({ file }) => liesIn(reach.roots, file)).map(({ summary }) => `Switched off (${id}): ${summary}`),
  );
  const fixes = [
    !workspace.ownGit && shared && 'A container that codex-devpod creates has a git directory of its own by default.',
    switchedOff.length > 0 && 'Run `codex-devpod quarantine`, then restore or discard each.',
  ].filter(Boolean);
  const detail = [kind, ...(switchedOff.length > 0 ? switchedOff : ['Nothing is switched off.'])].join('\n');
  return fixes.length > 0 ? warning(detail, fixes.join(' ')) : ok(detail);
}
