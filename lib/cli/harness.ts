import { realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { git } from '../git/run.ts';
import { backUp, copyAll } from '../harness/copy.ts';
import { type Plan, planImport, type Step } from '../harness/plan.ts';
import { commitOnly, committedAmong, isInRepository, sortForCommit } from '../harness/repository.ts';
import { readTemplate } from '../harness/sources.ts';
import { STARTERS } from '../harness/starters.ts';
import { shownName, type Template } from '../harness/template.ts';
import { canAsk, choose, confirm, note } from '../system/dialog.ts';
import { Failure, usageFailure } from '../system/errors.ts';
import { isWithin } from '../system/paths.ts';
import { confinedPath } from '../workspace/host-paths.ts';
import type { Invocation } from './command.ts';
import { print } from './output.ts';
import { withScope } from './signals.ts';

type Options = Invocation['options'];

export function run({ options, typed, operands }: Invocation): Promise<number> {
  const project = projectFolder(typed.workspace);
  const source = operands[0] ?? options['harness-source'];
  return withScope(async ({ cleanup }) => {
    const template = source ? await readTemplate(source, cleanup) : undefined;
    const offered = template ? planImport(template, project) : undefined;
    if (template && offered) show(template, offered, project);
    const committed = await committedAmong(namesReplacedBy(offered?.steps ?? []), project);
    const steps = await chooseSteps(offered?.steps ?? [], committed, options);
    if (!steps) return answer('Nothing was copied.');
    // With --yes, a template is imported as it is.
    if (!template || (!options.yes && canAsk())) steps.push(...(await chooseStarters(template, project, options)));
    if (steps.length === 0) return answer('Nothing to copy.');
    const shouldInit = !isInRepository(project) && (await agrees('This is no git repository. Run git init?', options));

    const replaced = namesReplacedBy(steps);
    const unsaved = replaced.filter((name) => !committed.has(name));
    if (unsaved.length > 0) note(`Your versions that git does not hold are saved in ${backUp(unsaved, project)}.`);
    if (shouldInit) await git(project, ['init']);
    copyAll(steps, project);
    answer(`Added ${count(steps.length - replaced.length)} and replaced ${replaced.length} in ${project}.`);
    if (isInRepository(project)) await offerCommit(steps, template, project, options);
    return 0;
  });
}

function projectFolder(workspace = '.'): string {
  if (!statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    throw usageFailure(`${workspace} is not a folder on the host.`, "Run this in the project's folder.");
  }
  const folder = confinedPath(workspace);
  // There a template's files would be your shell's and git's own settings.
  if (isWithin(folder, realpathSync(homedir())) || folder.split('/').includes('.git')) {
    throw usageFailure(`${folder} is not a project's folder.`, 'Make a folder for the project, and run this there.');
  }
  return folder;
}

function show({ origin }: Template, { steps, identical, leftOut }: Plan, project: string): void {
  const rows = [
    ...steps.map(({ name, present }) => `  ${present ? 'differs' : 'new    '}  ${shownName(name)}`),
    ...leftOut.map(({ name, reason }) => `  skipped  ${shownName(name)} (${reason})`),
    ...(identical.length > 0 ? [`  same     ${count(identical.length)}`] : []),
  ];
  answer([`From ${origin}`, `into ${project}:`, ...rows].join('\n'));
}

/** Undefined if the user wants none of it. */
async function chooseSteps(steps: Step[], committed: Set<string>, options: Options): Promise<Step[] | undefined> {
  if (steps.length > 0 && !(await agrees('Import this template?', options))) return undefined;
  const chosen: Step[] = [];
  for (const step of steps) {
    if (!step.present || (await mayReplace(step.name, committed.has(step.name), options))) chosen.push(step);
  }
  return chosen;
}

async function mayReplace(name: string, isCommitted: boolean, { yes, overwrite }: Options): Promise<boolean> {
  if (overwrite || (yes && isCommitted)) return true;
  if (!yes) return confirm(`Replace ${shownName(name)}? Yours is ${isCommitted ? '' : 'not '}committed.`);
  answer(`Kept your ${shownName(name)}, which is not committed. --overwrite replaces it.`);
  return false;
}

async function chooseStarters(template: Template | undefined, project: string, options: Options): Promise<Step[]> {
  const chosen: Step[] = [];
  for (const starter of STARTERS) {
    if (template?.files.some(({ name }) => name.toLowerCase() === starter.name.toLowerCase())) continue;
    const [step] = planImport({ files: [starter], leftOut: [] }, project).steps;
    if (step && !step.present && (await agrees(`Add ${step.name} (${starter.purpose})?`, options))) chosen.push(step);
  }
  return chosen;
}

async function offerCommit(
  steps: Step[],
  template: Template | undefined,
  project: string,
  options: Options,
): Promise<void> {
  const { ready, leftOut } = await sortForCommit(
    steps.map(({ name }) => name),
    project,
  );
  for (const { name, reason } of leftOut) answer(`Not for the commit: ${shownName(name)} (${reason})`);
  if (ready.length === 0) return;
  // A folder's path would mean nothing to others who read the log.
  const message = !template
    ? ['Add starter files for Codex']
    : ['Import a project template', ...(template.origin.startsWith('/') ? [] : [`From ${template.origin}`])];
  try {
    if (!(await agrees(`Commit ${count(ready.length)}, and nothing else?`, options))) return;
    answer(`Committed ${count(ready.length)} as ${await commitOnly(ready, message, project)}.`);
  } catch (cause) {
    if (!(cause instanceof Failure)) throw cause;
    throw new Failure(cause.code, cause.message, { fix: 'The files were copied. Commit them yourself.', cause });
  }
}

/** Enter means yes: these questions destroy nothing. */
async function agrees(question: string, { yes }: Options): Promise<boolean> {
  if (yes) return true;
  if (!canAsk()) {
    throw new Failure('no-terminal', `There is no terminal to ask on: ${question}`, {
      fix: 'Nothing was changed. Add --yes to go ahead.',
    });
  }
  const choices = ['Yes', 'No'].map((value) => ({ value, label: value }));
  return (await choose(question, choices)) === 'Yes';
}

function namesReplacedBy(steps: Step[]): string[] {
  return steps.filter(({ present }) => present).map(({ name }) => name);
}

function count(files: number): string {
  return `${files} file${files === 1 ? '' : 's'}`;
}

function answer(text: string): 0 {
  print(text);
  return 0;
}
