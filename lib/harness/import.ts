import { statSync } from 'node:fs';
import { git } from '../git/run.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { assumesYes, canAsk, choose, confirm, note } from '../system/dialog.ts';
import { Failure, usageFailure } from '../system/errors.ts';
import { homeFolder, hostPath, isWithin, realPath } from '../system/paths.ts';
import { shown } from '../system/printable.ts';
import { confinedPath } from '../workspace/host-paths.ts';
import { backUp, copyAll } from './copy.ts';
import { type CopyStep, type ImportPlan, planImport } from './plan.ts';
import { commitOnly, committedAmong, isInRepository, uncommittable } from './repository.ts';
import { readTemplate } from './sources.ts';
import { STARTERS } from './starters.ts';
import type { Template } from './template.ts';

interface ImportOptions {
  /** Default: the caller's folder. */
  folder: string | undefined;
  /** Without a source, only the starter files are offered. */
  source: string | undefined;
  overwrite: boolean | undefined;
  /** Shows a result, as opposed to progress. */
  print(text: string): void;
}

/** Copies a template and starter files into a project and commits them, asking the user at each step. */
export async function importTemplate(options: ImportOptions, cleanup: Cleanup): Promise<void> {
  const { source, print } = options;
  const project = projectFolder(options.folder);
  const template = source ? await readTemplate(source, cleanup) : undefined;
  const offered = template ? planImport(template, project) : undefined;
  if (template && offered) print(planText(template, offered, project));
  const committed = await committedAmong(namesReplacedBy(offered?.steps ?? []), project);
  const steps = await chooseSteps(offered?.steps ?? [], committed, options);
  if (!steps) return print('Nothing was copied.');
  // With --yes, a template is imported as it is.
  if (!template || (!assumesYes() && canAsk())) steps.push(...(await chooseStarters(template, project)));
  if (steps.length === 0) return print('Nothing to copy.');
  const shouldInit = !isInRepository(project) && (await agrees('This is no git repository. Run git init?'));

  const replaced = namesReplacedBy(steps);
  const unsaved = replaced.filter((name) => !committed.has(name));
  if (unsaved.length > 0) note(`Your versions that git does not hold are saved in ${backUp(unsaved, project)}.`);
  if (shouldInit) await git(project, ['init']);
  copyAll(steps, project);
  print(`Added ${count(steps.length - replaced.length)} and replaced ${replaced.length} in ${project}.`);
  if (isInRepository(project)) await offerCommit(steps, template, project, options);
}

function projectFolder(workspace = '.'): string {
  if (!statSync(hostPath(workspace), { throwIfNoEntry: false })?.isDirectory()) {
    throw usageFailure(`${workspace} is not a folder on the host.`, "Run this in the project's folder.");
  }
  const folder = confinedPath(workspace);
  // In the home folder or `.git`, a template's files would become the shell's and git's own settings.
  if (isWithin(folder, realPath(homeFolder())) || folder.split('/').includes('.git')) {
    throw usageFailure(`${folder} is not a project's folder.`, 'Make a folder for the project, and run this there.');
  }
  return folder;
}

function planText({ origin }: Template, { steps, identical, leftOut }: ImportPlan, project: string): string {
  const rows = [
    ...steps.map(({ name, present }) => `  ${present ? 'differs' : 'new    '}  ${shown(name)}`),
    ...leftOut.map(({ name, reason }) => `  skipped  ${shown(name)} (${reason})`),
    ...(identical.length > 0 ? [`  same     ${count(identical.length)}`] : []),
  ];
  return [`From ${origin}`, `into ${project}:`, ...rows].join('\n');
}

/** The steps that the user accepts. Undefined if they decline the whole template. */
async function chooseSteps(
  steps: CopyStep[],
  committed: Set<string>,
  options: ImportOptions,
): Promise<CopyStep[] | undefined> {
  if (steps.length > 0 && !(await agrees('Import this template?'))) return undefined;
  const chosen: CopyStep[] = [];
  for (const step of steps) {
    if (!step.present || (await mayReplace(step.name, committed.has(step.name), options))) chosen.push(step);
  }
  return chosen;
}

async function mayReplace(name: string, isCommitted: boolean, { overwrite, print }: ImportOptions): Promise<boolean> {
  if (overwrite || (assumesYes() && isCommitted)) return true;
  if (!assumesYes()) return confirm(`Replace ${shown(name)}? Yours is ${isCommitted ? '' : 'not '}committed.`);
  print(`Kept your ${shown(name)}, which is not committed. --overwrite replaces it.`);
  return false;
}

async function chooseStarters(template: Template | undefined, project: string): Promise<CopyStep[]> {
  const chosen: CopyStep[] = [];
  for (const starter of STARTERS) {
    if (template?.files.some(({ name }) => name.toLowerCase() === starter.name.toLowerCase())) continue;
    const [step] = planImport({ files: [starter], leftOut: [] }, project).steps;
    if (step && !step.present && (await agrees(`Add ${step.name} (${starter.purpose})?`))) chosen.push(step);
  }
  return chosen;
}

async function offerCommit(
  steps: CopyStep[],
  template: Template | undefined,
  project: string,
  { print }: ImportOptions,
): Promise<void> {
  const names = steps.map(({ name }) => name);
  const leftOut = await uncommittable(names, project);
  const ready = names.filter((name) => !leftOut.some((other) => other.name === name));
  for (const { name, reason } of leftOut) print(`Not for the commit: ${shown(name)} (${reason})`);
  if (ready.length === 0) return;
  // A folder's path would mean nothing to others who read the log.
  const message = !template
    ? ['Add starter files for Codex']
    : ['Import a project template', ...(template.origin.startsWith('/') ? [] : [`From ${template.origin}`])];
  try {
    if (!(await agrees(`Commit ${count(ready.length)}, and nothing else?`))) return;
    print(`Committed ${count(ready.length)} as ${await commitOnly(ready, message, project)}.`);
  } catch (cause) {
    if (!(cause instanceof Failure)) throw cause;
    throw new Failure(cause.code, cause.message, { fix: 'The files were copied. Commit them yourself.', cause });
  }
}

/** Unlike `confirm`, this defaults to yes, since these questions destroy nothing. */
async function agrees(question: string): Promise<boolean> {
  if (assumesYes()) return true;
  if (!canAsk()) {
    throw new Failure('no-terminal', `There is no terminal to ask on: ${question}`, {
      fix: 'Nothing was changed. Add --yes to go ahead.',
    });
  }
  const choices = ['Yes', 'No'].map((value) => ({ value, label: value }));
  return (await choose(question, choices)) === 'Yes';
}

function namesReplacedBy(steps: CopyStep[]): string[] {
  return steps.filter(({ present }) => present).map(({ name }) => name);
}

function count(files: number): string {
  return `${files} file${files === 1 ? '' : 's'}`;
}
