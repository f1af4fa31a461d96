import { Failure } from '../../../lib/system/errors.ts';
import type { WorkspaceFiles } from '../../frame/workspace-files.ts';
import { type FilePart, readPart } from '../files/content.ts';
import { type Level, LEVELS, type Line, readLine } from './lines.ts';
import { offsetsOf } from './zone.ts';

const FIRST_WINDOW_BYTES = 64 * 1024;
const LARGEST_WINDOW_BYTES = 2 * 2 ** 20;
const MOST_SCANNED_BYTES = 16 * 2 ** 20;
const LONGEST_TRACE_LINES = 200;

export interface LogFilter {
  /** The least severe level to include. */
  level: Level;
  /** Milliseconds since 1970. */
  since: number;
}

export interface FileLine extends Line {
  level: Level;
  /** The byte at which the line starts. */
  start: number;
}

export function passes({ level, since }: LogFilter, entry: { level: Level; at: number }): boolean {
  return LEVELS.indexOf(entry.level) >= LEVELS.indexOf(level) && entry.at >= since;
}

/**
 * Reads a file backwards, in growing windows, until it has `most` lines, and gives them newest first. Lines before the
 * byte `unread` have not been looked at, and may match.
 */
export async function tailOf(
  files: WorkspaceFiles,
  file: string,
  { most, before, ...filter }: LogFilter & { most: number; before?: number },
): Promise<{ lines: FileLine[]; unread: number }> {
  const lines: FileLine[] = [];
  let [end, scanned] = [before, 0];
  for (let span = FIRST_WINDOW_BYTES; end !== 0 && scanned < MOST_SCANNED_BYTES; span *= 8) {
    const length = Math.min(span, LARGEST_WINDOW_BYTES, end ?? Infinity);
    const part = await readPart(files, file, length, end && end - length);
    // Refuses UTF-16. Zero bytes alone prove nothing: a log that was truncated while open starts with them.
    if (part.bytes.includes('\n\0') && part.bytes.includes('\0 \0')) {
      throw new Failure('file-binary', `${files.pathOf(file)} is not UTF-8 text.`, {
        fix: 'Use file_read or a shell.',
      });
    }
    const window = linesIn(part);
    for (const line of window.toReversed()) {
      if (line.text === '' || !passes(filter, { level: line.level, at: line.at ?? part.modified * 1000 })) continue;
      if (lines.push(line) === most) return { lines, unread: line.start };
    }
    const earliest = window.find(({ at }) => at !== undefined)?.at ?? part.modified * 1000;
    end = earliest < filter.since ? 0 : Math.min(window[0]?.start ?? part.start, part.size);
    scanned += length;
  }
  return { lines, unread: end ?? 0 };
}

/** A line with neither time nor level, as in a stack trace, continues the one before it. */
function linesIn({ bytes, start, ...zone }: FilePart): FileLine[] {
  const offsetAt = offsetsOf(zone);
  const all: (Line & { start: number })[] = [];
  for (let from = 0, to; from < bytes.length; from = to) {
    to = bytes.indexOf('\n', from) + 1 || bytes.length;
    all.push({ ...readLine(bytes.toString('utf8', from, to), offsetAt), start: start + from });
  }
  const isHead = ({ at, level }: Line): boolean => at !== undefined || level !== undefined;
  // The first line may be cut, and the next lines may continue it. The preceding window has them whole.
  const firstHead = all.slice(1, LONGEST_TRACE_LINES).findIndex(isHead);
  const skipped = start === 0 || all.length === 1 ? 0 : 1 + Math.max(firstHead, 0);
  let last: Pick<FileLine, 'at' | 'level'> = { at: undefined, level: 'info' };
  return all.slice(skipped).map((line) => {
    const continues = !isHead(line) && (last.at !== undefined || /^\s|^$/.test(line.text));
    if (!continues) last = { at: line.at ?? last.at, level: line.level ?? 'info' };
    return { ...line, ...last };
  });
}
