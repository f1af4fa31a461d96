import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { describeMonitors } from '../../monitor/monitors.ts';
import { findMonitor, removeMonitor } from '../../monitor/registry.ts';
import { openQueue } from '../../session/worker.ts';
import { note, warn } from '../../system/dialog.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { oneLine } from '../../system/printable.ts';
import type { Invocation } from '../command.ts';
import { printAsIs, printJson } from '../output.ts';
import { withScope } from '../signals.ts';
import { tabulate } from '../table.ts';

export function list({ options }: Invocation): Promise<number> {
  return withScope(({ cleanup }) => {
    const monitors = describeMonitors(openQueue(cleanup).store);
    const rows = monitors.map(({ folder, workspace, source, isRunning, isSaved, queuedRuns, waitingFiles }) =>
      [
        folder,
        workspace,
        source,
        isRunning ? 'running' : 'stopped',
        isSaved ? 'yes' : 'no',
        queuedRuns,
        waitingFiles,
      ].map((cell) => oneLine(String(cell))),
    );
    const headings = ['FOLDER', 'WORKSPACE', 'SOURCE', 'STATE', 'SAVED', 'QUEUED', 'FILES WAITING'];
    const lines = tabulate(
      [headings, ...rows],
      headings.map(() => ({})),
      Infinity,
    );
    if (options.json) printJson(monitors);
    else if (monitors.length === 0) note('There are no monitors. `monitor --watch-path DIR` starts one.');
    else printAsIs(lines.join('\n'));
    for (const { folder, problem } of monitors) if (problem && !options.json) warn(`${folder}: ${problem}`);
    return Promise.resolve(0);
  });
}

export function remove({ operands: [given] }: Invocation): Promise<number> {
  if (!given) throw usageFailure('monitor remove needs a folder.', 'Run `codex-devpod monitor list` for them.');
  return withScope(({ cleanup }) => {
    const queue = openQueue(cleanup);
    const folder = path.resolve(given);
    const row =
      findMonitor(queue.store, folder) ??
      (existsSync(folder) ? findMonitor(queue.store, realpathSync.native(folder)) : undefined);
    if (!row) throw new Failure('no-monitor', `${folder} has no monitor.`, { fix: 'Run `codex-devpod monitor list`.' });
    removeMonitor(queue, row);
    note(`Removed the monitor of ${row.folder}.`);
    return Promise.resolve(0);
  });
}
