import places from '../../remote-scripts/places.sh';
import shared from '../../remote-scripts/provision-shared.sh';
import type { Script } from '../link/link.ts';
import { Failure } from '../system/errors.ts';
import type { Outcome } from '../system/processes.ts';

/** The fields of each line that a script reported under this key. */
export type Reports = (key: string) => string[][];

/** One of the provisioning scripts, with the functions that they share. */
export function step(text: string, variables: Record<string, string>): Script {
  return { text: places + shared + text, variables };
}

/** Picks our lines out of whatever else the workspace's shell printed. */
export function reportsIn({ stdout }: Outcome): Reports {
  const lines = stdout.split('\n').map((line) => line.split('\t'));
  return (key) => lines.filter(([marker]) => marker === `codex-devpod:${key}`).map((fields) => fields.slice(1));
}

export function brokenStep(goal: string, { status, stderr }: Outcome): Failure {
  const reason = stderr.trim().slice(-1000) || `the command ended with status ${status}`;
  return new Failure('workspace-command', `Cannot ${goal}: ${reason}`, {
    fix: 'Check that the workspace is running and has a POSIX sh, then try again.',
  });
}
