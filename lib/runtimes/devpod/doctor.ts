import { runScript } from '../../link/link.ts';
import { fieldsOf, parseObject } from '../../system/fields.ts';
import { findOnPath } from '../../system/processes.ts';
import { answersKey, recallApprovals } from '../../workspace/memory.ts';
import { isSecretName } from '../../workspace/secret-names.ts';
import type { Workspace, WorkspaceTarget } from '../../workspace/workspace.ts';
import { type CheckResult, NOT_INSTALLED, ok, type RuntimeChecks, warning } from '../checks.ts';
import { listRecords } from './records.ts';
import { devpodSettings } from './settings.ts';
import { commandLine, DEVPOD, DEVSY, type PodTool, podToolNamed } from './tools.ts';

// DevPod serves credentials on port 12049 while a connection with its default options is open.
const FIND_CONNECTIONS = `grep -q ':2F11 [0:]* 0A ' /proc/net/tcp /proc/net/tcp6 && echo 'open: git and Docker credentials'
for socket in /tmp/auth-agent*/*; do
  [ -S "$socket" ] && grep -qF "$socket" /proc/net/unix && echo 'open: the SSH agent' && break
done`;

export const hostChecks: RuntimeChecks['hostChecks'] = {
  DevPod: async () => (await checkTool(DEVPOD)) ?? NOT_INSTALLED,
  Devsy: () => checkTool(DEVSY),
};

/** A plain `devpod` opens ways from the workspace to the host that we cannot close. */
export const workspaceChecks = { 'DevPod connections': checkConnections, 'DevPod variables': checkVariables };

async function checkTool(tool: PodTool): Promise<CheckResult | undefined> {
  const executable = findOnPath(tool.name);
  if (!executable) return undefined;
  const settings = await devpodSettings(tool);
  const detail = `${executable}; context ${settings.context}; workspaces: ${listRecords(settings).length}`;
  if (settings.defaultProvider) return ok(`${detail}; provider ${settings.defaultProvider}`);
  return warning(`${detail}; no provider`, `Add one, such as with \`${tool.name} provider add docker\`.`);
}

async function checkConnections({ link }: Workspace): Promise<CheckResult> {
  const open = (await runScript(link, { text: FIND_CONNECTIONS })).stdout.match(/(?<=open: ).*/g);
  const cause = 'A plain `devpod ssh`, or an editor that DevPod opened, offers credentials to all in the container';
  if (!open) return ok(`no other is open now. ${cause} while it is.`);
  return warning(
    `Reachable from the workspace now: ${open.join('; ')}. ${cause}.`,
    'Close those connections while Codex works, or open them with --start-services=false --agent-forwarding=false.',
  );
}

/** DevPod's result file holds the values of host variables, so only their names leave this function. */
async function checkVariables({ link }: Workspace, { key, name, request }: WorkspaceTarget): Promise<CheckResult> {
  const tool = podToolNamed(request.runtime) ?? DEVPOD;
  const file = `/var/run/${tool.name}/result.json`;
  const { status, stdout } = await runScript(link, { text: `cat ${file}` });
  if (status !== 0) return ok(`the workspace's user cannot read ${file}`);
  const result = parseObject(stdout.slice(stdout.indexOf('{')));
  const isApproved = recallApprovals(answersKey(key));
  const names = Object.keys(fieldsOf(fieldsOf(result?.SubstitutionContext).Env));
  const secrets = names.filter(
    (variable) => isSecretName(variable) && !isApproved({ kind: 'variable', name: variable }),
  );
  if (secrets.length === 0) return ok(`none of the ${names.length} in ${file} is named like a secret`);
  return warning(
    `A plain \`${commandLine(tool, 'up')}\` left ${names.length} host variables in ${file}, among them ${secrets.join(', ')}.`,
    `Run \`${commandLine(tool, 'delete', name)}\` once its work is saved, let codex-devpod create the workspace, and replace those secrets.`,
  );
}
