import path from 'node:path';
import { describeMonitors } from '../../../lib/monitor/monitors.ts';
import type { Store } from '../../../lib/store/database.ts';
import type { Fields } from '../../../lib/system/fields.ts';

/** A workspace's monitors, together and one by one. The host's paths are left out. */
export function monitorStatus(store: Store, workspaceKey: string): Fields {
  const sql = "SELECT 1 FROM runs INDEXED BY runningRuns WHERE state = 'running' AND source = ?";
  const monitors = describeMonitors(store)
    .filter((monitor) => monitor.workspaceKey === workspaceKey)
    .map(({ folder, source, isRunning, waitingFiles, queuedRuns, conversationId }) => ({
      folder: path.basename(folder),
      is_running: isRunning,
      processing: isRunning && store.get(sql, source) !== undefined,
      queued_files: waitingFiles,
      queued_runs: queuedRuns,
      session_id: conversationId,
    }));
  const running = monitors.filter((monitor) => monitor.is_running);
  const total = (name: 'queued_files' | 'queued_runs'): number => monitors.reduce((sum, one) => sum + one[name], 0);
  return {
    is_running: running.length > 0,
    processing: running.some(({ processing }) => processing),
    queued_files: total('queued_files'),
    queued_runs: total('queued_runs'),
    session_id: (running[0] ?? monitors[0])?.session_id ?? null,
    message:
      monitors.length > 0 ? `Running: ${running.length} of ${monitors.length}.` : 'This workspace has no monitor.',
    monitors,
  };
}
