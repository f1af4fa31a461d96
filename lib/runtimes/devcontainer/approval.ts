import path from 'node:path';
import { findLinkedWorktree, mainFolderOf } from '../../git/linked-worktree.ts';
import { caller } from '../../system/caller.ts';
import { assumesYes, canAsk, confirm, note, warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { isWithin } from '../../system/paths.ts';
import { shown } from '../../system/printable.ts';
import { answersKey, recall, remember } from '../../workspace/memory.ts';
import type { OpenOptions } from '../../workspace/workspace.ts';
import { type Additions, type Needs, projectNeeds } from './needs.ts';
import { loadProject, type Project, projectName } from './project.ts';
import { keepScript, type Script, scriptChanges, scriptPower } from './script-changes.ts';
import { isToolVariable } from './tool-environment.ts';
import { hostValues } from './variables.ts';

export type Action = 'attach' | 'start';

/** Whose answers these are. */
export interface Owner {
  key: string;
  name: string;
  folder?: string;
}

/** What is needed depends on the variables given: one may hold the path of a mount. */
type FindNeeds = (localEnv: Record<string, string>) => Needs | Promise<Needs>;

/** So that a start and the attach after it do not ask or warn twice. */
const withheld = new WeakMap<OpenOptions, Set<string>>();

/** Has the user approve what a project wants of the host. Returns the host variables that it may have. */
export function approveProject(
  project: Project,
  options: OpenOptions,
  action: Action,
  additions: Additions = {},
): Promise<Record<string, string>> {
  // Whatever starts the container reads the file anew.
  const current = action === 'start' ? loadProject(project.folder, project.configFile) : project;
  const owner = { key: project.key, name: projectName(project), folder: project.folder };
  return approve(owner, options, action, (localEnv) => projectNeeds(current, action, localEnv, additions));
}

export async function approve(
  { key, name, folder }: Owner,
  options: OpenOptions,
  action: Action,
  findNeeds: FindNeeds,
): Promise<Record<string, string>> {
  const bare = await findNeeds({});
  const answers = answersKey(key);
  const passedOver = withheld.get(options) ?? new Set();
  withheld.set(options, passedOver);
  const refused = refusedAmong(bare.variables, answers, action);
  if (options.mayStart) mentionRefused(name, refused, passedOver);
  const wanted = hostValues(bare.variables.filter((variable) => !refused.includes(variable)));
  const names = Object.keys(wanted).sort();
  const { powers, scripts = [] } = names.length > 0 ? await findNeeds(wanted) : bare;
  const items = [...new Set([...names.map(variableItem), ...powers])];
  if (items.length === 0) return {};

  const stored = asInMainCheckout(folder);
  const given = new Set(recall(answers).approved);
  const isApproved = (item: string): boolean => given.has(stored(item));
  const missing = items.filter((item) => !isApproved(item));
  if (missing.length === 0) return wanted;
  const isNews = options.mayStart && missing.some((item) => !passedOver.has(item));
  const isAsked = isNews && !assumesYes() && canAsk();
  const wish = `The devcontainer ${name} asks to:${bullets(withChanges(missing, scripts, answers))}`;
  if (isAsked) note(wish);
  if (isAsked ? await confirm('Allow this, now and from now on?') : isNews && assumesYes()) {
    if (!isAsked) note(`${wish}\nAllowed by --yes.`);
    remember(answers, { approved: [...new Set([...(recall(answers).approved ?? []), ...missing.map(stored)])] });
    for (const script of scripts) keepScript(answers, script);
    return wanted;
  }

  const granted = hostValues(names.filter((variable) => isApproved(variableItem(variable))));
  const unavoidable = [...names.filter(isToolVariable).map(variableItem), ...powers];
  if (action === 'start') unavoidable.push(...(await findNeeds(granted)).powers);
  const blocking = [...new Set(action === 'start' ? unavoidable : powers)].filter((item) => !isApproved(item));
  if (blocking.length > 0 && isAsked) {
    throw new Failure('not-approved', `You did not allow what the devcontainer ${name} needs.`, {
      fix: 'Take it out of the configuration, or run again and allow it.',
    });
  }
  if (blocking.length > 0 && action === 'start') {
    const list = bullets(withChanges([...new Set([...missing, ...blocking])], scripts, answers));
    throw new Failure('not-approved', `The devcontainer ${name} was not started, because it asks to:${list}`, {
      fix: 'Allow this with --yes, or run codex-devpod once in a terminal.',
    });
  }
  const denied = names.filter((variable) => !(variable in granted));
  if (isAsked) {
    remember(answers, { refused: [...new Set([...(recall(answers).refused ?? []), ...denied])] });
    mentionRefused(name, denied, passedOver);
  } else if (isNews) warnOf(name, denied, blocking);
  for (const item of missing) passedOver.add(item);
  return granted;
}

/** Of the host's variables, those that this workspace has been allowed so far. */
export function approvedVariables(key: string): Record<string, string> {
  const approved = new Set(recall(answersKey(key)).approved);
  return hostValues(Object.keys(caller().env).filter((name) => approved.has(variableItem(name))));
}

/** Words a worktree's wish as its main checkout's would be, where the two differ only in being at their own paths. */
function asInMainCheckout(folder: string | undefined): (item: string) => string {
  const linked = folder === undefined ? undefined : findLinkedWorktree(folder);
  if (!linked) return (item) => item;
  const main = mainFolderOf(linked.common);
  // A mount of the project's parent shows a worktree only its fellows, which is less than the main checkout gets.
  const fellows = path.dirname(linked.top);
  const isOurs = fellows === `${main}-worktrees`;
  return (item) => {
    if (isOurs && item === `mount ${shown(fellows)} from the host`)
      return `mount ${shown(path.dirname(main))} from the host`;
    return item.replace(/^(mount|read) (.*) from the host$/s, (all, verb: string, file: string) =>
      isWithin(linked.top, file)
        ? `${verb} ${shown(path.join(main, path.relative(linked.top, file)))} from the host`
        : all,
    );
  };
}

/** A start cannot keep the tools' own variables from a configuration, so it has to ask about those again. */
function refusedAmong(variables: string[], answers: string, action: Action): string[] {
  const names = Object.keys(hostValues(variables)).filter((name) => action !== 'start' || !isToolVariable(name));
  if (names.length === 0) return [];
  const { refused = [], approved = [] } = recall(answers);
  return names.filter((name) => refused.includes(name) && !approved.includes(variableItem(name)));
}

function mentionRefused(name: string, variables: string[], passedOver: Set<string>): void {
  const untold = variables.filter((variable) => !passedOver.has(variableItem(variable)));
  if (untold.length > 0)
    note(`Not passing ${untold.join(', ')} to ${name}, as you answered. --ask-again changes that.`);
  for (const variable of untold) passedOver.add(variableItem(variable));
}

function withChanges(items: string[], scripts: Script[], answers: string): string[] {
  const byPower = new Map(scripts.map((script) => [scriptPower(script), script]));
  return items.map((item) => {
    const script = byPower.get(item);
    return [item, ...(script ? scriptChanges(answers, script) : [])].join('\n      ');
  });
}

function warnOf(name: string, variables: string[], powers: string[]): void {
  if (variables.length > 0) warn(`Not passing ${variables.join(', ')} to ${name}. Allow that with --yes.`);
  if (powers.length > 0)
    warn(`${name} is already running, and was set up to:${bullets(powers)}\nAllow that with --yes.`);
}

function variableItem(name: string): string {
  return `read the host variable ${name}`;
}

function bullets(items: string[]): string {
  return items.map((item) => `\n  - ${item}`).join('');
}
