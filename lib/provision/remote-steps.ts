import places from '../../remote-scripts/places.sh';
import shared from '../../remote-scripts/provision-shared.sh';
import { LINK_LOST, type Script } from '../link/link.ts';
import { withReports } from '../link/reports.ts';
import { Failure } from '../system/errors.ts';
import type { Outcome } from '../system/processes.ts';

/** One of the provisioning scripts, with the functions that they share. Read its outcome with `reportsIn`. */
export function step(text: string, variables: Record<string, string>): Script {
  return withReports({ text: places + shared + text, variables });
}

export function brokenStep(goal: string, { status, stderr }: Outcome): Failure {
  const reason = stderr.trim().slice(-1000) || `the command ended with status ${status}`;
  return new Failure(status === LINK_LOST ? 'link-lost' : 'workspace-command', `Cannot ${goal}: ${reason}`, {
    fix: 'Check that the workspace is running and has a POSIX sh, then try again.',
  });
}
