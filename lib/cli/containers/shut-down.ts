import { selectWorkspace } from '../../runtimes/select.ts';
import { concernsUs, overview, type WorkspaceOverview } from '../../service/workspaces/overview.ts';
import { type Action, planShutDown } from '../../service/workspaces/shut-down.ts';
import { requestOf } from '../../session/spec.ts';
import { note, warn } from '../../system/dialog.ts';
import { adviceOf, Failure, usageFailure } from '../../system/errors.ts';
import { realPath } from '../../system/paths.ts';
import { getConsent } from '../../worktree/concerns.ts';
import type { Definition, Invocation } from '../command.ts';

/** `stop` and `down` differ only in what they do to a container. */
export function shutDownCommand(action: Action, remark: string): Definition {
  return {
    remark,
    settings: ['workspace', 'worktree', 'runtime', 'config', 'user', 'yes'],
    options: ['all'],
    mostOperands: 1,
    completes: ['workspaces'],
    onlyFindsWorktree: true,
    run: (invocation) => run(invocation, action),
  };
}

async function run(invocation: Invocation, action: Action): Promise<number> {
  const { options, typed, operands } = invocation;
  if (operands.length + Number(typed.workspace !== undefined) + Number(options.all ?? false) > 1)
    throw usageFailure('This names more than one workspace.', 'Name one, or add --all and name none.');
  const { workspaces, problems } = await overview();
  const chosen = options.all ? everyOne(workspaces) : await theOne(invocation, workspaces);
  for (const { message } of problems) warn(`Some workspaces may have been missed. ${message}`);
  const plans = await Promise.all(chosen.map((workspace) => planShutDown(workspace, action)));
  const title = `${action === 'stop' ? 'Stopping' : 'Removing'} ${options.all ? 'every workspace' : chosen[0]?.name}`;
  // A configured `yes` answers the questions of a start. It must not end turns or throw files away.
  await getConsent(
    title,
    plans.flatMap(({ concerns }) => concerns),
    typed.yes,
  );
  let status = 0;
  for (const plan of plans) {
    await plan.run().catch((error: unknown) => {
      if (!(error instanceof Failure) || plans.length === 1) throw error;
      warn(adviceOf(error));
      status = 1;
    });
  }
  return status;
}

/** A DevPod workspace that the user created is stopped only when it is named. */
function everyOne(workspaces: WorkspaceOverview[]): WorkspaceOverview[] {
  const listed = workspaces.filter(concernsUs);
  if (listed.length === 0) note('No workspace has a container of ours or a session.');
  return listed.map(({ stack, ...rest }) => ({ ...rest, stack: stack?.stop && !stack.isOurs ? undefined : stack }));
}

/** The workspace that a start would open. If there is none to open, the word may be a name or a folder from `ps`. */
async function theOne(
  { options, operands }: Invocation,
  workspaces: WorkspaceOverview[],
): Promise<WorkspaceOverview[]> {
  const word = operands[0] ?? options.workspace;
  const target = await selectWorkspace({ ...requestOf(options), workspace: word }).catch((error: unknown) => {
    if (error instanceof Failure && error.code !== 'usage') return error;
    throw error;
  });
  if (target instanceof Failure) return asListed(word, workspaces.filter(concernsUs), target);
  const { key, name, runtime } = target;
  const own = workspaces.filter(
    (one) => (one.key === key || one.stack?.address === key) && (one.stack?.runtime ?? runtime.name) === runtime.name,
  );
  if (own.length > 0) return own;
  // A container that is named directly may be part of another workspace.
  const isItsOwn = ({ workspace }: { workspace: string }): boolean => workspace === key;
  const sessions = workspaces.flatMap((one) => one.sessions).filter(isItsOwn);
  const conversations = workspaces.flatMap((one) => one.conversations).filter(isItsOwn);
  if (sessions.length + conversations.length > 0) return [{ key, name, stack: undefined, sessions, conversations }];
  note(`${name} has no session, and no container that codex-devpod made for it.`);
  return [];
}

/** A container must not be out of reach because its folder is gone or its configuration is broken. */
function asListed(word: string | undefined, listed: WorkspaceOverview[], failure: Failure): WorkspaceOverview[] {
  const place = realPath(word ?? '.');
  const fits = ({ name, stack }: WorkspaceOverview): boolean => name === word || stack?.folder === place;
  const found = listed.filter(fits);
  if (found.length === 0) throw failure;
  if (new Set(found.map(({ key }) => key)).size === 1) return found;
  const places = found.map(({ name, stack }) => `\n  ${name}  ${stack?.folder ?? ''}`).join('');
  throw usageFailure(`Several workspaces fit:${places}`, 'Name one by its folder, or by a name that only it has.');
}
