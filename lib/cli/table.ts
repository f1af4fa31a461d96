import { createRequire } from 'node:module';
import { oneLine } from '../system/printable.ts';
import { printAsIs } from './output.ts';

type WidthLibrary = typeof import('fast-string-width');

const GAP = '  ';

let library: WidthLibrary | undefined;

export interface Column {
  /** When the table is too wide, the column shrinks as far as this width. */
  shrinksTo?: number;
  most?: number;
}

/** Prints a table that fits the terminal. A cell may hold any text. */
export function printTable(rows: string[][], columns: Column[]): void {
  const cells = rows.map((row) => row.map(oneLine));
  printAsIs(tabulate(cells, columns, process.stdout.columns || Infinity).join('\n'));
}

/** Aligns rows of one-line cells within `room` terminal columns. */
export function tabulate(rows: string[][], columns: Column[], room: number): string[] {
  const widths = columns.map(({ most = Infinity }, index) =>
    Math.min(
      most,
      rows.reduce((widest, row) => Math.max(widest, widthOf(row[index] ?? '')), 0),
    ),
  );
  let excess = widths.reduce((sum, width) => sum + (width && width + GAP.length), -GAP.length) - room;
  const fitted = widths.map((width, index) => {
    const cut = Math.max(0, Math.min(excess, width - (columns[index]?.shrinksTo ?? width)));
    excess -= cut;
    return width - cut;
  });
  return rows.map((row) =>
    fitted
      .map((width, index) => fit(row[index] ?? '', width))
      .join(GAP)
      .trimEnd(),
  );
}

function fit(text: string, width: number): string {
  const letters = [...text].slice(0, width * 4);
  let shown = text;
  while (widthOf(shown) > width && letters.pop() !== undefined) shown = `${letters.join('')}…`;
  return shown + ' '.repeat(Math.max(0, width - widthOf(shown)));
}

/** The library takes milliseconds to load, which Latin text can do without. */
function widthOf(text: string): number {
  if (/^[ -\u02ff\u2026]*$/.test(text)) return text.length;
  library ??= createRequire(import.meta.url)('fast-string-width') as WidthLibrary;
  return library.default(text);
}
