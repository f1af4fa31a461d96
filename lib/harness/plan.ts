import { lstatSync, readFileSync, type Stats } from 'node:fs';
import path from 'node:path';
import { Failure, messageOf } from '../system/errors.ts';
import { shown } from '../system/printable.ts';
import { type LeftOut, pathsTo, type Template, type TemplateFile } from './template.ts';

/** A file to write. */
export interface CopyStep extends TemplateFile {
  /** The project's file that would be replaced, as it was when the plan was made. */
  present?: Stats;
}

export interface ImportPlan {
  steps: CopyStep[];
  identical: string[];
  leftOut: LeftOut[];
}

/** Compares a template with what the project has. */
export function planImport({ files, leftOut }: Pick<Template, 'files' | 'leftOut'>, project: string): ImportPlan {
  const plan: ImportPlan = { steps: [], identical: [], leftOut: [...leftOut] };
  for (const file of files) {
    const { name, bytes } = file;
    try {
      const obstacle = obstacleTo(project, name);
      const target = path.join(project, name);
      const present = obstacle ? undefined : lstatSync(target, { throwIfNoEntry: false });
      if (obstacle) plan.leftOut.push({ name, reason: obstacle.reason });
      else if (present?.size === bytes.length && readFileSync(target).equals(bytes)) plan.identical.push(name);
      else plan.steps.push({ ...file, present });
    } catch (cause) {
      const fix = 'Nothing was changed. Check that name and its permissions, then try again.';
      throw new Failure('unreadable-file', `Cannot check ${shown(name)}: ${messageOf(cause)}`, { fix, cause });
    }
  }
  return plan;
}

/** What keeps `name` from being a plain file below plain folders. */
export function obstacleTo(folder: string, name: string): { reason: string; isLink: boolean } | undefined {
  for (const part of pathsTo(name)) {
    const stats = lstatSync(path.join(folder, part), { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (part === name ? stats.isFile() : stats.isDirectory()) continue;
    const isLink = stats.isSymbolicLink();
    const what = isLink ? 'a link' : part === name ? 'not a file' : 'not a folder';
    return { reason: `your ${shown(part)} is ${what}`, isLink };
  }
  return undefined;
}
