import { existsSync } from 'node:fs';
import { version } from '../../../package.json';
import { serviceManager } from '../../service/install.ts';
import { type ServiceStatus, serviceStatusOf } from '../../service/status.ts';
import { isLingering, LINGER_ADVICE } from '../../service/systemd.ts';
import { openQueue } from '../../session/worker.ts';
import { note, warn } from '../../system/dialog.ts';
import type { Invocation } from '../command.ts';
import { factLines } from '../facts.ts';
import { print, printJson } from '../output.ts';

export async function run({ options, cleanup }: Invocation): Promise<number> {
  const status = serviceStatusOf(openQueue(cleanup).store);
  const { file, logs } = serviceManager();
  const installed = existsSync(file) ? file : null;
  if (options.json) printJson({ ...status, installed });
  else print(details(status, installed));
  if (status.state !== 'running')
    note(installed ? `See why with: ${logs}` : 'Start it with `codex-devpod service install` or `service run`.');
  else if (status.version !== version) warn(`It runs version ${status.version}. \`service install\` restarts it.`);
  if (installed && process.platform === 'linux' && (await isLingering()) === false) warn(LINGER_ADVICE);
  return status.state === 'running' ? 0 : 1;
}

function details({ state, pid, startedAt, triggers, runs, monitors }: ServiceStatus, installed: string | null): string {
  const next = triggers.nextDueAt ? `; next due ${triggers.nextDueAt}` : '';
  const heldUp = runs.heldUp > 0 ? `, of which ${runs.heldUp} cannot start: see \`runs --state queued\`` : '';
  const facts = {
    Service: pid === null ? state : `${state}: process ${pid}, since ${startedAt}`,
    Installed: installed ?? 'no',
    Triggers: `${triggers.enabled} enabled, ${triggers.disabled} disabled${next}`,
    Runs: `${runs.running} running, ${runs.queued} queued${heldUp}`,
  };
  const watched = monitors
    .filter(({ isSaved, isRunning }) => isSaved || isRunning)
    .map(({ folder, isRunning, problem, waitingFiles }) => ({
      Monitor: `${folder}: ${problem ?? (isRunning ? 'watching' : 'stopped')}; ${waitingFiles} changes waiting`,
    }));
  return [facts, ...watched].flatMap((group) => factLines(group, 10)).join('\n');
}
