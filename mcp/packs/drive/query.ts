import { usageFailure } from '../../../lib/system/errors.ts';

const LITERAL = /'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"/g;
/** The terms of Drive's query language, once its literals are emptied. Each needs a value of its own type. */
const TERMS = [
  /\b(name|fullText|mimeType|(created|modified|viewedByMe)Time|visibility|targetId)\s*(contains|[!<>]?=|[<>])\s*['"]/i,
  /\b(trashed|starred|sharedWithMe)\s*!?=\s*(true|false)\b/i,
  /(^|\(|\b(and|or|not)\s)\s*sharedWithMe\s*($|\)|(and|or)\b)/i,
  /''\s*in\s+(parents|owners|writers|readers|labels)\b/i,
  /\b(appP|p)roperties\s+has\s*\{/i,
];

export interface DriveFilter {
  folder_id?: string;
  name_contains?: string;
  query?: string;
}

/** Builds Drive's `q`, and says whether its results can be sorted. A full-text search cannot. */
export function queryOf({ folder_id: folder, name_contains: name, query = '' }: DriveFilter): {
  q: string;
  isSortable: boolean;
  searchesNames: boolean;
} {
  const isSyntax = TERMS.some((term) => term.test(syntaxOf(query)));
  const given = query.trim() && (isSyntax ? enclosed(query) : `fullText contains ${literal(query)}`);
  const terms = [
    folder && `${literal(folder)} in parents`,
    name && `name contains ${literal(name)}`,
    given,
    !/\btrashed\b/i.test(syntaxOf(given)) && 'trashed = false',
  ];
  const q = terms.filter(Boolean).join(' and ');
  return { q, isSortable: !/\bfullText\b/i.test(syntaxOf(q)), searchesNames: /\bname\s+contains\b/i.test(syntaxOf(q)) };
}

function literal(text: string): string {
  return `'${text.replaceAll(/['\\]/g, '\\$&')}'`;
}

function syntaxOf(query: string): string {
  return query.replaceAll(LITERAL, "''");
}

/** Puts a query in brackets. A stray quote or bracket is refused, as it would undo the terms around the query. */
function enclosed(query: string): string {
  let depth = 0;
  const rest = [...query.replaceAll(LITERAL, '')];
  const isBroken = rest.some(
    (mark) => `'"`.includes(mark) || (depth += Number(mark === '(') - Number(mark === ')')) < 0,
  );
  if (!isBroken && depth === 0) return `(${query})`;
  throw usageFailure('The query has an unmatched quote or bracket.', "Inside quotes, write \\' for an apostrophe.");
}
