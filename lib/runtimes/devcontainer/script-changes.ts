import path from 'node:path';
import { hexDigest } from '../../system/digest.ts';
import { peek, writeAtomically } from '../../system/files.ts';
import { shown } from '../../system/printable.ts';
import { firstFew } from '../../system/wording.ts';
import type { Approval } from '../../workspace/approvals.ts';
import { workspaceStateFolder } from '../../workspace/memory.ts';

const MOST_LINES = 20;
const LARGEST_COPY_BYTES = 2 ** 18;
/** Files such as `.npmrc` and `.env` hold tokens, which belong in no copy and no log. */
const MAY_HOLD_SECRETS = /^\.|\.env$/;

/** A file of the project's that a host command runs. */
export interface HostScript {
  name: string;
  content: Buffer;
}

/** Keeps an allowed script, so that the next question can show how it has changed. */
export function keepScript(answers: string, script: HostScript): void {
  if (script.content.length > LARGEST_COPY_BYTES || script.content.includes(0)) return;
  if (!MAY_HOLD_SECRETS.test(path.basename(script.name))) writeAtomically(copyOf(answers, script), script.content);
}

/** The lines that an approval's script has lost and gained since it was last allowed. None for a new script. */
export function scriptChanges(answers: string, approval: Approval, scripts: HostScript[]): string[] {
  const script = scripts.find(({ name }) => approval.kind === 'host-script' && name === approval.file);
  const before = script && peek(copyOf(answers, script))?.toString().split('\n');
  if (!before) return [];
  const after = script.content.toString().split('\n');
  const lines = [...onlyIn(before, after, '-'), ...onlyIn(after, before, '+')];
  return ['It has changed since you allowed it:', ...firstFew(lines, MOST_LINES)];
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

function copyOf(answers: string, { name }: HostScript): string {
  return path.join(workspaceStateFolder(answers), 'allowed-scripts-v1', hexDigest(name, 16));
}
