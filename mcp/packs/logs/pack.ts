import { z } from 'zod';
import { hasCode, messageOf, usageFailure } from '../../../lib/system/errors.ts';
import { instantOf } from '../../../lib/triggers/times.ts';
import { listPage, pageOf, pageOffset as offset } from '../../frame/results.ts';
import { type PackHost, type Tool, tool } from '../../frame/tool.ts';
import type { FileEntry, WorkspaceFiles } from '../../frame/workspace-files.ts';
import { pathname, SKIPPED } from '../files/parameters.ts';
import { namePattern } from '../files/patterns.ts';
import { isoOf } from '../files/times.ts';
import { newestFirst, Walk } from '../files/walk.ts';
import { levelOf } from './lines.ts';
import { type LogBatch, type LogEntry, runEntries } from './runs.ts';
import { type FileLine, type LogFilter, tailOf } from './tail.ts';

const MOST_TAILED_FILES = 8;
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const ANYTHING: LogFilter = { level: 'debug', since: -Infinity };

const filtered = z.strictObject({
  tail: z.int().min(1).max(2000).default(200).describe('How many of the latest.'),
  level: z.string().max(20).optional().describe('The least severe to give: `debug`, `info`, `warning` or `error`.'),
  since: z
    .string()
    .max(50)
    .optional()
    .describe('An age (`90s`, `15m`, `2h`, `7d`), or an ISO date or time, UTC by default.'),
});

export function makeTools(host: PackHost): Tool[] {
  return [
    tool({
      name: 'logs_status',
      description: "Says what there is to read: this workspace's latest unattended run, and its log files.",
      effect: 'reads',
      isUntrusted: true,
      async run(_input, { files }) {
        const found = await logFiles(files);
        const [latest] = runEntries(host.workspace.key, ANYTHING, 1).entries;
        return {
          log_dir: files.access.directory,
          log_files: found.length,
          newest_file: found[0]?.path ?? null,
          latest_run: latest ? withoutOrder(latest) : null,
        };
      },
    }),
    tool({
      name: 'logs_tail',
      description: `Gives the latest entries, newest first, of this workspace's unattended runs and its ${MOST_TAILED_FILES} newest log files.`,
      input: filtered.extend({ source: z.enum(['all', 'runs', 'files']).default('all'), offset }),
      effect: 'reads',
      isUntrusted: true,
      async run({ source, tail: most, offset, ...input }, { files }) {
        const filter = filterOf(input);
        const found = source === 'runs' ? [] : await logFiles(files);
        const fresh = found.filter(({ modified }) => (modified + 1) * 1000 > filter.since);
        const read = await Promise.all(
          fresh.slice(0, MOST_TAILED_FILES).map((log) => entriesIn(files, log, filter, most)),
        );
        if (source !== 'files') read.push(runEntries(host.workspace.key, filter, most));
        const all = read.flatMap(({ entries }) => entries).sort((first, second) => second.at - first.at);
        const truncated = all.length > most || fresh.length > MOST_TAILED_FILES || read.some(({ hasMore }) => hasMore);
        const unreadable = read.flatMap(({ problem }) => problem ?? []);
        const page = listPage('entries', all.slice(0, most).map(withoutOrder), offset);
        return { truncated, ...(unreadable.length > 0 && { unreadable }), ...page };
      },
    }),
    tool({
      name: 'logs_list_files',
      description:
        "Lists the workspace's log files, newest first: `*.log`, `*.log.1` to `.9`, and `*.txt` under `logs`.",
      input: z.strictObject({ offset }),
      effect: 'reads',
      async run({ offset }, { files }) {
        const found = await logFiles(files);
        const listed = found.map(({ path, size, modified }) => ({ path, bytes: size, mtime: isoOf(modified) }));
        return { count: found.length, ...listPage('files', listed, offset) };
      },
    }),
    tool({
      name: 'logs_read_file',
      description:
        'Gives the last matching lines of any text file in the workspace, oldest first, however large it is.',
      input: z.strictObject({
        path: pathname,
        ...filtered.shape,
        before: z.int().min(0).optional().describe("The last result's `next_before`, for earlier lines."),
      }),
      effect: 'reads',
      isUntrusted: true,
      async run({ path, tail: most, before, ...input }, { files }) {
        const { lines, unread } = await tailOf(files, path, { ...filterOf(input), most, before });
        const { items, next_offset: cut } = pageOf(lines.map(shown), 0);
        const next = cut === undefined ? unread : lines[cut - 1]?.start;
        return { path: files.pathOf(path), ...(next ? { next_before: next } : {}), entries: items.reverse() };
      },
    }),
  ];
}

async function logFiles(files: WorkspaceFiles): Promise<FileEntry[]> {
  const walk = new Walk(files, { directory: '.', skipped: SKIPPED, includesHidden: true, pattern: namePattern('*') });
  return walk.entries((await walk.records('log_files')).sort(newestFirst));
}

/** A file that cannot be read is reported as a problem, so that it does not hide the other files. */
async function entriesIn(files: WorkspaceFiles, log: FileEntry, filter: LogFilter, most: number): Promise<LogBatch> {
  try {
    const { lines, unread } = await tailOf(files, log.path, { ...filter, most });
    const entries = lines.map((line) => ({ at: line.at ?? log.modified * 1000, ...shown(line), source: log.path }));
    return { entries, hasMore: unread > 0 };
  } catch (error) {
    if (!hasCode(error, 'file-denied', 'file-missing', 'file-binary')) throw error;
    return { entries: [], hasMore: false, problem: messageOf(error) };
  }
}

function shown({ at, level, text }: FileLine): Pick<LogEntry, 'ts' | 'level' | 'msg'> {
  return { ts: at === undefined ? '' : new Date(at).toISOString(), level, msg: text };
}

function withoutOrder({ ts, level, msg, source }: LogEntry): Omit<LogEntry, 'at'> {
  return { ts, level, msg, source };
}

function filterOf({ level: word, since }: { level?: string; since?: string }): LogFilter {
  const level = word ? levelOf(word) : ANYTHING.level;
  if (!level) throw usageFailure(`There is no level "${word}".`, 'Use debug, info, warning or error.');
  if (!since) return { ...ANYTHING, level };
  const [, count, unit = ''] = /^(\d+) ?([smhd])$/.exec(since.trim()) ?? [];
  const age = Number(count) * (UNIT_MS[unit] ?? NaN);
  return { level, since: count ? Date.now() - age : instantOf(since.trim().replace(/^[\d-]{10}$/, '$&T00:00'), 'UTC') };
}
