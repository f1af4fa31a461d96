import { existsSync } from 'node:fs';
import { version } from '../../../package.json';
import { serviceManager } from '../../service/install.ts';
import { findServices, type ServiceStatus, serviceStatusOf } from '../../service/status.ts';
import { isLingering, LINGER_ADVICE } from '../../service/systemd.ts';
import { note, warn } from '../../system/dialog.ts';
import type { Invocation } from '../command.ts';
import { factLines, print, printJson } from '../output.ts';

export async function showStatus({ options }: Invocation): Promise<number> {
  const status = serviceStatusOf(await findServices());
  const { file, logs } = serviceManager();
  const installed = existsSync(file) ? file : null;
  if (options.json) printJson({ ...status, installed });
  else print(details(status, installed));
  if (status.state === 'unresponsive') note('End it with `codex-devpod service stop`.');
  else if (status.state === 'stopped')
    note(installed ? `See why with: ${logs}` : 'It starts when a command needs it, or with `service start`.');
  else if (status.version !== version)
    warn(`It runs version ${status.version}. \`service ${installed ? 'install` restarts' : 'stop` ends'} it.`);
  if (installed && process.platform === 'linux' && (await isLingering()) === false) warn(LINGER_ADVICE);
  return status.state === 'running' ? 0 : 1;
}

function details(status: ServiceStatus, installed: string | null): string {
  const { state, pid, startedAt, sessions, turns, triggers, runs, monitors } = status;
  const warm = sessions.filter((session) => session.clients + session.turns.length === 0);
  const next = triggers.nextDueAt ? `; next due ${triggers.nextDueAt}` : '';
  const heldUp = runs.heldUp > 0 ? `, of which ${runs.heldUp} cannot start: see \`runs --state queued\`` : '';
  const facts = {
    Service: pid === null ? state : `${state}: process ${pid}, since ${startedAt}`,
    Installed: installed ?? 'no',
    Sessions: `${sessions.length - warm.length} in use, ${warm.length} kept warm`,
    Turns: `${turns.working} working, ${turns.needsYou} waiting for you`,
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
