import type { Launch } from '../runs/run.ts';
import type { WorkspacePath } from '../system/paths.ts';

export interface Globs {
  patterns: string[];
  ignores: string[];
}

export interface MonitorSettings {
  /** On the host, with no link in its path. */
  folder: string;
  globs: Globs;
  /** A file may be a link only to something within `boundary`. */
  template: { text: string } | { file: string; boundary: string };
  /** How long a file must stay as it is. */
  settleMs: number;
  /** Between scans. Default: as often as costs next to nothing. */
  intervalMs?: number;
  /** How much of each file goes into the prompt. */
  contentBytes: number;
  batchFiles: number;
  runsPerHour: number;
  timeoutMs: number;
  retries: number;
  /** The files that are there at the first start are news too. */
  reportsExisting: boolean;
  stateFile?: string;
}

/** All that it takes to run a monitor in any process. */
export interface Plan extends MonitorSettings {
  launch: Launch;
  /** The folder as the workspace sees it. */
  directory: WorkspacePath;
}
