import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { Failure, messageOf } from '../system/errors.ts';
import { saving } from '../system/files.ts';
import { statePath } from '../system/paths.ts';
import { shown } from '../system/printable.ts';
import { type CopyStep, obstacleTo } from './plan.ts';
import { pathsTo } from './template.ts';

/** Writes every file or none. It is synchronous, so that no signal that we handle can end it half-way. */
export function copyAll(steps: CopyStep[], project: string): void {
  const undo: (() => void)[] = [];
  let staging: string | undefined;
  try {
    // The staging folder is in the project, so that a rename puts each file in place.
    staging = mkdtempSync(path.join(project, '.codex-devpod-harness-'));
    for (const [index, { bytes, mode }] of steps.entries()) {
      writeFileSync(path.join(staging, `${index}`), bytes, { mode, flag: 'wx' });
    }
    for (const [index, step] of steps.entries()) moveIntoProject(step, path.join(staging, `${index}`), project, undo);
  } catch (cause) {
    // If undoing fails too, the staging folder stays: it holds the originals.
    for (const step of undo.reverse()) step();
    if (staging) rmSync(staging, { recursive: true });
    const fix = 'Nothing was copied. Correct the cause, then try again.';
    throw new Failure('unwritable-file', `Cannot copy the template: ${messageOf(cause)}`, { fix, cause });
  }
  rmSync(staging, { recursive: true });
}

function moveIntoProject({ name, present }: CopyStep, staged: string, project: string, undo: (() => void)[]): void {
  const target = path.join(project, name);
  const obstacle = obstacleTo(project, name);
  if (obstacle) throw new Error(`${obstacle.reason}.`);
  const now = lstatSync(target, { throwIfNoEntry: false });
  if (now?.ino !== present?.ino || now?.mtimeMs !== present?.mtimeMs) {
    throw new Error(`${shown(name)} has changed in the meantime.`);
  }
  for (const parent of pathsTo(name).slice(0, -1)) {
    const folder = path.join(project, parent);
    if (existsSync(folder)) continue;
    mkdirSync(folder);
    undo.push(() => rmdirSync(folder));
  }
  if (present) {
    renameSync(target, `${staged}.old`);
    undo.push(() => renameSync(`${staged}.old`, target));
  }
  renameSync(staged, target);
  undo.push(() => rmSync(target));
}

/** Copies files of the project to a new folder in our state, and gives its path. */
export function backUp(names: string[], project: string): string {
  const prefix = statePath('replaced', `${path.basename(project)}-`);
  const folder = saving(prefix, () => mkdtempSync(prefix));
  for (const name of names) {
    const copy = path.join(folder, name);
    saving(copy, () => copyFileSync(path.join(project, name), copy));
  }
  return folder;
}
