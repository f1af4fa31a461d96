import { describeMonitors } from '../../monitor/monitors.ts';
import { removeMonitor, requireMonitor } from '../../monitor/registry.ts';
import { openQueue } from '../../runs/queue.ts';
import { note, warn } from '../../system/dialog.ts';
import { usageFailure } from '../../system/errors.ts';
import type { Invocation } from '../command.ts';
import { printJson } from '../output.ts';
import { printTable } from '../table.ts';

const HEADINGS = ['FOLDER', 'WORKSPACE', 'SOURCE', 'STATE', 'SAVED', 'QUEUED', 'FILES WAITING'];
const COLUMNS = HEADINGS.map(() => ({}));

export function list({ options, cleanup }: Invocation): void {
  const monitors = describeMonitors(openQueue(cleanup).store);
  const rows = monitors.map(({ folder, workspace, source, isRunning, isSaved, queuedRuns, waitingFiles }) => {
    const state = isRunning ? 'running' : 'stopped';
    return [folder, workspace, source, state, isSaved ? 'yes' : 'no', String(queuedRuns), String(waitingFiles)];
  });
  if (options.json) printJson(monitors);
  else if (monitors.length === 0) note('There are no monitors. `monitor --watch-path DIR` starts one.');
  else printTable([HEADINGS, ...rows], COLUMNS);
  for (const { folder, problem } of monitors) if (problem && !options.json) warn(`${folder}: ${problem}`);
}

export function remove({ operands: [given], cleanup }: Invocation): void {
  if (!given) throw usageFailure('monitor remove needs a folder.', 'Run `codex-devpod monitor list` for them.');
  const queue = openQueue(cleanup);
  const row = requireMonitor(queue.store, given);
  removeMonitor(queue, row);
  note(`Removed the monitor of ${row.folder}.`);
}
