import { runInNewContext } from 'node:vm';
import { createIncrementalHTMLParser, type Document, type Element } from '@mixmark-io/domino';
import Turndown from 'turndown';
import { Failure } from '../../../lib/system/errors.ts';

const DEEPEST = 256;
const MOST_ELEMENTS = 100_000;
const LONGEST_MS = 10_000;
const STEPS_BETWEEN_CHECKS = 2000;
const UNSEEN = 'script, style, noscript, template, svg, iframe, img[src^="data:"]';
const AROUND_THE_CONTENT = 'nav, body > footer, [role=navigation], [role=banner], [role=contentinfo]';

interface Converted {
  title: string;
  text: string;
}

/** Converts a page, and makes its links absolute. `isPruned` leaves out the site's navigation. */
export function toMarkdown(html: string, url: URL, isPruned: boolean): Converted {
  try {
    // The VM is used only for its timeout: some markup takes quadratic time, and nothing else can interrupt that.
    const run = (): Converted => convert(parse(html), url, isPruned);
    return runInNewContext('run()', { run }, { timeout: LONGEST_MS }) as Converted;
  } catch (error) {
    const isLate = (error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    throw isLate ? tooComplex(`takes more than ${LONGEST_MS / 1000} s to convert`) : error;
  }
}

/** Parsing slows down with depth, so the depth is checked while it goes on. */
function parse(html: string): Document {
  if ((html.match(/<[a-z]/gi)?.length ?? 0) > MOST_ELEMENTS)
    throw tooComplex(`has more than ${MOST_ELEMENTS} elements`);
  const parser = createIncrementalHTMLParser();
  let steps = 0;
  parser.end(html);
  while (parser.process(() => ++steps % STEPS_BETWEEN_CHECKS === 0)) {
    let depth = 0;
    for (let open = parser.document().documentElement; open; open = open.lastElementChild) checkDepth(++depth);
  }
  checkNesting(parser.document().documentElement, 1);
  return parser.document();
}

function checkNesting(first: Element | null, depth: number): void {
  for (let element = first; element; element = element.nextElementSibling) {
    checkDepth(depth);
    checkNesting(element.firstElementChild, depth + 1);
  }
}

function checkDepth(depth: number): void {
  if (depth > DEEPEST) throw tooComplex(`nests more than ${DEEPEST} elements deep`);
}

function tooComplex(problem: string): Failure {
  return new Failure('too-complex', `The page ${problem}.`, { fix: 'Read it with raw_html.' });
}

function convert({ title, body, documentElement }: Document, url: URL, isPruned: boolean): Converted {
  if (!body) return { title, text: '' };
  const base = URL.parse(documentElement?.querySelector('base[href]')?.getAttribute('href') ?? '', url.href) ?? url;
  for (const element of body.querySelectorAll(isPruned ? `${UNSEEN}, ${AROUND_THE_CONTENT}` : UNSEEN)) element.remove();
  for (const element of body.querySelectorAll('a[href], img[src]')) {
    const name = element.nodeName === 'A' ? 'href' : 'src';
    const target = URL.parse(element.getAttribute(name) ?? '', base.href);
    element.setAttribute(name, target && !/^(javascript|data):$/.test(target.protocol) ? target.href : '');
  }
  return { title, text: converter().turndown(body) };
}

/** Adds rules for tables and for a `pre` that is not one `code`, and replaces Turndown's quadratic list numbering. */
function converter(): Turndown {
  const numbers = new Map<Element, number>();
  const firstRows = new Map<Element | null, Element | undefined>();
  /** Undefined for a table that holds other tables, which is there only for layout. */
  function firstRowAround(element: Element): Element | undefined {
    const table = element.closest('table');
    if (!firstRows.has(table))
      firstRows.set(table, table?.querySelector('table') ? undefined : table?.querySelector('tr'));
    return firstRows.get(table);
  }
  const isData = (element: Element, names: RegExp): boolean =>
    names.test(element.nodeName) && !!firstRowAround(element);
  const spanOf = (cell: Element): number => Math.min(Math.max(Number(cell.getAttribute('colspan')) || 1, 1), 50);
  return new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' })
    .addRule('section', { filter: ['thead', 'tbody', 'tfoot'], replacement: (content) => content })
    .addRule('cell', {
      filter: (node: Element) => isData(node, /^T[DH]$/),
      replacement: (content, cell: Element) =>
        ` ${content.trim().replaceAll(/\s+/g, ' ').replaceAll('|', '\\|')}${' |'.repeat(spanOf(cell))}`,
    })
    .addRule('row', {
      filter: (node: Element) => isData(node, /^TR$/),
      replacement(content, row: Element) {
        const rule = Array.from(row.children, (cell) => ' --- |'.repeat(spanOf(cell))).join('');
        return `\n|${content}\n${row === firstRowAround(row) ? `|${rule}\n` : ''}`;
      },
    })
    .addRule('numbered', {
      filter: (node: Element) => node.nodeName === 'LI' && node.parentNode.nodeName === 'OL',
      replacement(content, { parentNode: list }: Element) {
        const number = numbers.get(list) ?? (Number(list.getAttribute('start') ?? 1) || 0);
        numbers.set(list, number + 1);
        return `${number}. ${content.trim().replaceAll('\n', '\n    ')}\n`;
      },
    })
    .addRule('preformatted', {
      filter: ({ nodeName, firstElementChild: first, textContent }: Element) =>
        nodeName === 'PRE' && !(first?.nodeName === 'CODE' && first.textContent === textContent),
      replacement: (_content, { textContent }: Element) => `\n\n~~~~\n${textContent.trimEnd()}\n~~~~\n\n`,
    });
}
