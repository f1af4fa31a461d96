import { existsSync } from 'node:fs';
import { version } from '../../../package.json';
import { type ServiceStatus, statusOf } from '../../service/status.ts';
import { isLingering } from '../../service/systemd.ts';
import { openQueue } from '../../session/worker.ts';
import { note, warn } from '../../system/dialog.ts';
import { printable } from '../../system/printable.ts';
import type { Invocation } from '../command.ts';
import { jsonText, printAsIs } from '../output.ts';
import { withScope } from '../signals.ts';
import { LINGER_ADVICE, serviceManager } from './install.ts';

export function run({ options }: Invocation): Promise<number> {
  return withScope(async ({ cleanup }) => {
    const status = statusOf(openQueue(cleanup).store);
    const { file, logs } = serviceManager();
    const installed = existsSync(file) ? file : null;
    const text = options.json ? jsonText({ ...status, installed }) : details(status, installed);
    printAsIs(text);
    if (status.state !== 'running')
      note(installed ? `See why with: ${logs}` : 'Start it with `codex-devpod service install` or `service run`.');
    else if (status.version !== version) warn(`It runs version ${status.version}. \`service install\` restarts it.`);
    if (installed && process.platform === 'linux' && (await isLingering()) === false) warn(LINGER_ADVICE);
    return status.state === 'running' ? 0 : 1;
  });
}

function details({ state, pid, startedAt, triggers, runs, monitors }: ServiceStatus, installed: string | null): string {
  const next = triggers.nextDueAt ? `; next due ${triggers.nextDueAt}` : '';
  const heldUp = runs.heldUp > 0 ? `, of which ${runs.heldUp} cannot start: see \`runs --state queued\`` : '';
  const rows = [
    ['Service', pid === null ? state : `${state}: process ${pid}, since ${startedAt}`],
    ['Installed', installed ?? 'no'],
    ['Triggers', `${triggers.enabled} enabled, ${triggers.disabled} disabled${next}`],
    ['Runs', `${runs.running} running, ${runs.queued} queued${heldUp}`],
    ...monitors
      .filter(({ isSaved, isRunning }) => isSaved || isRunning)
      .map(({ folder, isRunning, problem, waitingFiles }) => [
        'Monitor',
        `${folder}: ${problem ?? (isRunning ? 'watching' : 'stopped')}; ${waitingFiles} changes waiting`,
      ]),
  ];
  return printable(rows.map(([name = '', value]) => `${name.padEnd(10)} ${value}`).join('\n'));
}
