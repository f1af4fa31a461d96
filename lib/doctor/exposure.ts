import { runScript } from '../link/link.ts';
import type { Reports } from '../provision/remote-steps.ts';
import { commandLine, DEVPOD, podToolNamed } from '../runtimes/devpod/tools.ts';
import { fieldsOf } from '../system/fields.ts';
import { parseObject } from '../system/parse-object.ts';
import { fromRaw, shownRaw } from '../system/raw-path.ts';
import { answersKey, recall } from '../workspace/memory.ts';
import { listBatches } from '../workspace/planted/quarantine.ts';
import { canWrite, gitDirectoryOf, liesIn, reachOf } from '../workspace/planted/reach.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import { isSecretName } from './redact.ts';
import { type Finding, ok, warning } from './report.ts';

// What other tools have opened between the host and the workspace, which we cannot close.

export function checkGit(workspace: Workspace): Finding {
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

export function checkDevpodConnections(seen: Reports): Finding {
  const open = seen('devpod-open').flat();
  const cause = 'A plain `devpod ssh`, or an editor that DevPod opened, offers credentials to all in the container';
  if (open.length === 0) return ok(`no other is open now. ${cause} while it is.`);
  return warning(
    `Reachable from the workspace now: ${open.join('; ')}. ${cause}.`,
    'Close those connections while Codex works, or open them with --start-services=false --agent-forwarding=false.',
  );
}

/** The file holds the values, so only names leave this function. */
export async function checkDevpodEnvironment(
  { link }: Workspace,
  { key, name, request }: WorkspaceTarget,
): Promise<Finding> {
  const tool = podToolNamed(request.runtime) ?? DEVPOD;
  const file = `/var/run/${tool.name}/result.json`;
  const { status, stdout } = await runScript(link, { text: `cat ${file}` });
  if (status !== 0) return ok(`the workspace's user cannot read ${file}`);
  const result = fieldsOf(parseObject(stdout.slice(stdout.indexOf('{'))));
  const approved = (recall(answersKey(key)).approved ?? []).flatMap((entry) => entry.split(/\W+/));
  const names = Object.keys(fieldsOf(fieldsOf(result.SubstitutionContext).Env));
  const secrets = names.filter((variable) => isSecretName(variable) && !approved.includes(variable));
  if (secrets.length === 0) return ok(`none of the ${names.length} in ${file} is named like a secret`);
  return warning(
    `A plain \`${commandLine(tool, 'up')}\` left ${names.length} host variables in ${file}, among them ${secrets.join(', ')}.`,
    `Run \`${commandLine(tool, 'delete', name)}\` once its work is saved, let codex-devpod create the workspace, and replace those secrets.`,
  );
}
