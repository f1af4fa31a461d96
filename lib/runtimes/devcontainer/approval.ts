import path from 'node:path';
import { findLinkedWorktree, mainFolderOf } from '../../git/linked-worktree.ts';
import { assumesYes, canAsk, confirm, note, warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { isWithin } from '../../system/paths.ts';
import {
  type Approval,
  approvalId,
  approvalText,
  distinctApprovals,
  isEngineSocket,
} from '../../workspace/approvals.ts';
import { answersKey, recall, recallApprovals, remember, rememberApprovals } from '../../workspace/memory.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { type Additions, type OpenAction, projectNeeds } from './needs.ts';
import type { Needs } from './powers.ts';
import { loadProject, type Project, projectName } from './project.ts';
import { keepScript, scriptChanges } from './script-changes.ts';
import { isToolVariable } from './tool-environment.ts';
import { hostValues } from './variables.ts';

/** The workspace whose approvals are asked for and stored. */
export interface Owner {
  key: string;
  name: string;
  folder?: string;
}

/** Finds what a project needs, given these host variables. A variable may hold the path of a mount. */
type FindNeeds = (localEnv: Record<string, string>) => Needs | Promise<Needs>;

/** The ids of the approvals that one `open` was denied, so that its start and its attach do not both ask or warn. */
const withheldByOpen = new WeakMap<OpenOptions, Set<string>>();

/** Has the user approve what a project wants of the host. Returns the host variables that it may have. */
export function approveProject(
  project: Project,
  options: OpenOptions,
  action: OpenAction,
  additions: Additions = {},
): Promise<Record<string, string>> {
  // The tool that starts the container reads the file as it is now.
  const current = action === 'start' ? loadProject(project.folder, project.configFile) : project;
  const owner = { key: project.key, name: projectName(project), folder: project.folder };
  return approve(owner, options, action, (localEnv) => projectNeeds(current, action, localEnv, additions));
}

export async function approve(
  { key, name, folder }: Owner,
  options: OpenOptions,
  action: OpenAction,
  findNeeds: FindNeeds,
): Promise<Record<string, string>> {
  const bare = await findNeeds({});
  const answers = answersKey(key);
  const withheld = withheldByOpen.get(options) ?? new Set();
  withheldByOpen.set(options, withheld);
  const refused = refusedAmong(bare.variables, answers, action);
  if (options.mayStart) mentionRefused(name, refused, withheld);
  const wanted = hostValues(bare.variables.filter((variable) => !refused.includes(variable)));
  const names = Object.keys(wanted).sort();
  const { powers, scripts = [] } = names.length > 0 ? await findNeeds(wanted) : bare;
  if (names.length + powers.length === 0) return {};

  const asStored = asInMainCheckout(folder);
  const isApproved = recallApprovals(answers);
  const unapproved = (all: Approval[]): Approval[] =>
    distinctApprovals(all).filter((one) => !isApproved(asStored(one)));
  const missing = unapproved([...names.map(variableApproval), ...powers]);
  if (missing.length === 0) return wanted;
  const changesOf = (approval: Approval): string[] => scriptChanges(answers, approval, scripts);
  const isNews = options.mayStart && missing.some((approval) => !withheld.has(approvalId(approval)));
  const isAsked = isNews && !assumesYes() && canAsk();
  const request = `The devcontainer ${name} asks to:${bullets(missing, changesOf)}`;
  if (isAsked) note(request);
  if (isAsked ? await confirm('Allow this, now and from now on?') : isNews && assumesYes()) {
    if (!isAsked) note(`${request}\nAllowed by --yes.`);
    rememberApprovals(answers, missing.map(asStored));
    for (const script of scripts) keepScript(answers, script);
    return wanted;
  }

  const granted = hostValues(names.filter((variable) => isApproved(variableApproval(variable))));
  const toolVariables = names.filter(isToolVariable).map(variableApproval);
  // A withheld variable may change a path, and so what the start needs.
  const blocking = unapproved(
    action === 'start' ? [...toolVariables, ...powers, ...(await findNeeds(granted)).powers] : powers,
  );
  if (blocking.length > 0 && isAsked) {
    throw new Failure('not-approved', `You did not allow what the devcontainer ${name} needs.`, {
      fix: 'Take it out of the configuration, or run again and allow it.',
    });
  }
  if (blocking.length > 0 && action === 'start') {
    const list = bullets(unapproved([...missing, ...blocking]), changesOf);
    throw new Failure('not-approved', `The devcontainer ${name} was not started, because it asks to:${list}`, {
      fix: 'Allow this with --yes, or run codex-devpod once in a terminal.',
    });
  }
  const denied = names.filter((variable) => !(variable in granted));
  if (isAsked) {
    remember(answers, { refused: [...new Set([...(recall(answers).refused ?? []), ...denied])] });
    mentionRefused(name, denied, withheld);
  } else if (isNews) warnOf(name, denied, blocking);
  for (const approval of missing) withheld.add(approvalId(approval));
  return granted;
}

/** The host's variables that this workspace has been allowed so far. */
export function approvedVariables(key: string): Record<string, string> {
  const { approved = [] } = recall(answersKey(key));
  return hostValues(approved.flatMap((one) => (one.kind === 'variable' ? one.name : [])));
}

/** A worktree shares its main checkout's approvals, so a path in the worktree is stored as the same path there. */
function asInMainCheckout(folder: string | undefined): (approval: Approval) => Approval {
  const linked = folder === undefined ? undefined : findLinkedWorktree(folder);
  if (!linked) return (approval) => approval;
  const main = mainFolderOf(linked.common);
  const parent = path.dirname(linked.top);
  return (approval) => {
    if (!('path' in approval) || isEngineSocket(approval.path)) return approval;
    const { kind, path: file } = approval;
    // A mount of the project's parent shows a worktree only the other worktrees: less than the main checkout gets.
    if (kind === 'mount' && file === parent && parent === `${main}-worktrees`)
      return { kind, path: path.dirname(main) };
    return isWithin(linked.top, file) ? { kind, path: path.join(main, path.relative(linked.top, file)) } : approval;
  };
}

/** A start cannot keep the tools' own variables from a configuration, so it has to ask about those again. */
function refusedAmong(variables: string[], answers: string, action: OpenAction): string[] {
  const names = Object.keys(hostValues(variables)).filter((name) => action !== 'start' || !isToolVariable(name));
  const { refused = [] } = names.length > 0 ? recall(answers) : {};
  return names.filter((name) => refused.includes(name) && !recallApprovals(answers)(variableApproval(name)));
}

function mentionRefused(name: string, variables: string[], withheld: Set<string>): void {
  const untold = variables.filter((variable) => !withheld.has(approvalId(variableApproval(variable))));
  if (untold.length > 0)
    note(`Not passing ${untold.join(', ')} to ${name}, as you answered. --ask-again changes that.`);
  for (const variable of untold) withheld.add(approvalId(variableApproval(variable)));
}

function warnOf(name: string, variables: string[], powers: Approval[]): void {
  if (variables.length > 0) warn(`Not passing ${variables.join(', ')} to ${name}. Allow that with --yes.`);
  if (powers.length > 0)
    warn(`${name} is already running, and was set up to:${bullets(powers)}\nAllow that with --yes.`);
}

function variableApproval(name: string): Approval {
  return { kind: 'variable', name };
}

function bullets(approvals: Approval[], detailsOf: (approval: Approval) => string[] = () => []): string {
  return approvals.map((one) => [`\n  - ${approvalText(one)}`, ...detailsOf(one)].join('\n      ')).join('');
}
