import path from 'node:path';
import { hexDigest } from '../../system/digest.ts';
import { peek, writeAtomically } from '../../system/files.ts';
import { shown } from '../../system/printable.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';

const MOST_LINES = 20;
const LARGEST_COPY_BYTES = 2 ** 18;
/** Files such as `.npmrc` and `.env` hold tokens, which belong in no copy and no log. */
const MAY_HOLD_SECRETS = /^\.|\.env$/;

/** A file of the project's that a host command runs. */
export interface Script {
  name: string;
  content: Buffer;
}

export function scriptPower({ name, content }: Script): string {
  return `run the script ${shown(name)} on the host (contents ${hexDigest(content, 16)})`;
}

/** Keeps an allowed script, so that the next question can show how it has changed. */
export function keepScript(answers: string, script: Script): void {
  if (script.content.length > LARGEST_COPY_BYTES || script.content.includes(0)) return;
  if (!MAY_HOLD_SECRETS.test(path.basename(script.name))) writeAtomically(copyOf(answers, script), script.content);
}

/** The lines that it has lost and gained since it was last allowed. None if it is new. */
export function scriptChanges(answers: string, script: Script): string[] {
  const before = peek(copyOf(answers, script))?.toString().split('\n');
  if (!before) return [];
  const after = script.content.toString().split('\n');
  const lines = [...onlyIn(before, after, '-'), ...onlyIn(after, before, '+')];
  const more = lines.length > MOST_LINES ? [`… and ${lines.length - MOST_LINES} more lines`] : [];
  return ['It has changed since you allowed it:', ...lines.slice(0, MOST_LINES), ...more];
}

function onlyIn(lines: string[], others: string[], sign: string): string[] {
  const unmatched = new Map<string, number>();
  for (const line of others) unmatched.set(line, (unmatched.get(line) ?? 0) + 1);
  return lines.flatMap((line) => {
    const count = unmatched.get(line) ?? 0;
    unmatched.set(line, count - 1);
    return count > 0 ? [] : [`${sign} ${shown(line.trim())}`];
  });
}

function copyOf(answers: string, { name }: Script): string {
  return path.join(workspaceStateFolder(answers), 'allowed-scripts-v1', hexDigest(name, 16));
}
