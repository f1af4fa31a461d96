/** Ours may take at most this multiple of the baseline, be at least this multiple, or exceed it by at most this. */
export type Target = { atMost: number } | { atLeast: number } | { plus: number };

export interface Row {
  path: string;
  baseline: string;
  unit: 'ms' | 's' | 'MB' | 'MB/s' | '%';
  ours: number[];
  theirs: number[];
  target?: Target;
}

const HEADINGS = ['Path', 'Ours', 'Baseline', 'Its median', 'Runs', 'Ratio', 'Target', 'Result'];

export function markdownTable(rows: Row[]): string {
  return aligned(HEADINGS, rows.map(cellsOf));
}

export function aligned(headings: string[], rows: string[][]): string {
  const lines = [headings, ...rows];
  const widths = headings.map((_, column) => Math.max(...lines.map((cells) => cells[column]?.length ?? 0)));
  const rule = widths.map((width) => '-'.repeat(width));
  return lines
    .toSpliced(1, 0, rule)
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

function cellsOf(row: Row): string[] {
  const [ours, theirs] = [median(row.ours), median(row.theirs)];
  const amount = (value: number): string => `${value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)} ${row.unit}`;
  const ratio = `${(ours / theirs).toFixed(2)}×`;
  const figures = [row.path, amount(ours), row.baseline, amount(theirs), String(row.ours.length)];
  const judged = (measured: string, wanted: string, isMet: boolean): string[] => [
    ...figures,
    measured,
    wanted,
    isMet ? 'met' : '**missed**',
  ];
  const { target } = row;
  if (!target) return [...figures, ratio, 'none', ''];
  if ('atMost' in target) return judged(ratio, `≤ ${target.atMost}×`, ours <= theirs * target.atMost);
  if ('atLeast' in target) return judged(ratio, `≥ ${target.atLeast}×`, ours >= theirs * target.atLeast);
  const difference = `${ours < theirs ? '−' : '+'}${amount(Math.abs(ours - theirs))}`;
  return judged(`${ratio} (${difference})`, `≤ +${target.plus} ${row.unit}`, ours <= theirs + target.plus);
}

export function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}
