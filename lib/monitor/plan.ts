import type { Launch } from '../runs/run.ts';

export interface Globs {
  patterns: string[];
  ignores: string[];
}

export interface MonitorSettings {
  /** The watched folder on the host, with no link in its path. */
  folder: string;
  globs: Globs;
  /** A template file may be a link only to something within `boundary`. */
  template: { text: string } | { file: string; boundary: string };
  /** How long a file must stay unchanged before it starts a run. */
  settleMs: number;
  /** The time between scans. The default grows with the cost of a scan. */
  intervalMs?: number;
  /** How much of each file goes into the prompt. */
  contentBytes: number;
  batchFiles: number;
  runsPerHour: number;
  timeoutMs: number;
  retries: number;
  /** Whether the files that exist at the first start are reported too. */
  reportsExisting: boolean;
  stateFile?: string;
}

/** All that it takes to run a monitor in any process. */
export interface MonitorPlan extends MonitorSettings {
  launch: Launch;
  /** The folder as the workspace sees it. For tasks it is relative, since each has a copy of the project. */
  directory: string;
}
