import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import type { MonitorSettings } from '../../monitor/plan.ts';
import { loadTemplate } from '../../monitor/prompt.ts';
import { readStateFile } from '../../monitor/state-file.ts';
import { Failure, usageFailure } from '../../system/errors.ts';
import { hostPath, isWithin } from '../../system/paths.ts';
import { confinedPath } from '../../workspace/host-paths.ts';
import type { Invocation } from '../command.ts';
import { wantsTasks } from '../hosted/tasks.ts';
import { durationOf } from '../duration.ts';

type Options = Invocation['options'];

const DAY_SECONDS = 86_400;
const CONTENT_BYTES = 65_536;
/** Each task keeps a container's disk until the user has dealt with it. */
const RUNS_PER_HOUR = { turns: 120, tasks: 20 };

/** Checks all that can be checked before a workspace is started. */
export function monitorSettingsOf(options: Options): MonitorSettings {
  const folder = watchedFolder(options);
  const stateFile = options['watch-state-file'];
  const settings: MonitorSettings = {
    folder,
    globs: { patterns: globsOf(options, 'watch-pattern'), ignores: globsOf(options, 'watch-ignore') },
    template: templateOf(options, folder),
    settleMs: millisecondsOf(options, 'watch-debounce') ?? 2000,
    intervalMs: millisecondsOf(options, 'watch-interval'),
    contentBytes: options['watch-content-bytes'] ?? (options['watch-include-content'] ? CONTENT_BYTES : 0),
    batchFiles: options['watch-batch'] ?? 50,
    runsPerHour: options['watch-max-runs'] ?? RUNS_PER_HOUR[wantsTasks(options) ? 'tasks' : 'turns'],
    timeoutMs: durationOf(options.timeout ?? '30m', '--timeout', 1),
    retries: options.retries ?? 2,
    reportsExisting: options['watch-existing'] ?? options['watch-once'] ?? false,
    stateFile: stateFile === undefined ? undefined : inRealFolder(stateFile),
  };
  loadTemplate(settings);
  if (settings.stateFile !== undefined) readStateFile(settings.stateFile);
  return settings;
}

/** The path with no link in its folder's part. The file itself may be a link, or missing. */
export function inRealFolder(file: string): string {
  return path.join(existingFolder(path.dirname(file)), path.basename(file));
}

function millisecondsOf(options: Options, name: 'watch-debounce' | 'watch-interval'): number | undefined {
  const text = options[name];
  if (text === undefined) return undefined;
  if (/^\d*\.?\d+$/.test(text.trim()) && +text >= 0.01 && +text <= DAY_SECONDS) return Math.round(+text * 1000);
  throw usageFailure(`--${name} must be seconds from 0.01 to ${DAY_SECONDS}, not "${text}".`);
}

function watchedFolder({ 'watch-path': given, workspace }: Options): string {
  return existingFolder(given ?? (workspace !== undefined && existsSync(hostPath(workspace)) ? workspace : '.'));
}

function existingFolder(given: string): string {
  const folder = hostPath(given);
  if (existsSync(folder) && statSync(folder).isDirectory()) return confinedPath(given);
  throw new Failure('no-folder', `${folder} is not a folder on this machine.`, {
    fix: 'Check the name, or make the folder first. To watch one file, name its folder and add --watch-pattern.',
  });
}

function globsOf(options: Options, name: 'watch-pattern' | 'watch-ignore'): string[] {
  const globs = options[name] ?? [];
  const unfit = globs.find((glob) => /^\s*$|^[!/]|(^|\/)\.\.(\/|$)/.test(glob));
  if (unfit === undefined) return globs;
  throw usageFailure(
    `--${name} "${unfit}" is not a glob below the watched folder.`,
    "Write it as '*.wav' or 'inbox/**'. To leave files out, use --watch-ignore.",
  );
}

function templateOf(options: Options, folder: string): MonitorSettings['template'] {
  const { 'watch-template': text, 'monitor-prompt': name = 'MONITOR.md' } = options;
  if (text !== undefined && 'monitor-prompt' in options)
    throw usageFailure('Both --watch-template and --monitor-prompt give the prompt.', 'Leave one of them out.');
  if (text?.trim() === '') throw usageFailure('--watch-template is empty.');
  if (text !== undefined) return { text };
  const isElsewhere =
    'monitor-prompt' in options && !existsSync(path.resolve(folder, name)) && existsSync(hostPath(name));
  const given = isElsewhere ? hostPath(name) : path.resolve(folder, name);
  const file = isWithin(folder, given) ? given : inRealFolder(given);
  return { file, boundary: isWithin(folder, file) ? folder : path.dirname(file) };
}
