import { z } from 'zod';
import { askToAuthorize, type Need, requiredValue, valueOf } from '../../../lib/access/credential-store.ts';
import { type HttpResponse, sendForJson, statusFailure, urlOf } from '../../../lib/http/request.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { type Fields, fieldsOf } from '../../../lib/system/fields.ts';
import { endpointNeed, optionalNeed } from '../../frame/needs.ts';
import { pageOf } from '../../frame/results.ts';
import { shortened } from './hits.ts';

export const SERPAPI_KEY: Need = {
  name: 'SERPAPI_API_KEY',
  describe: 'For searching: the key at https://serpapi.com/manage-api-key',
  isSecret: true,
  isOptional: true,
};
export const SERPAPI_ENGINE = optionalNeed('SERPAPI_ENGINE', "SerpAPI's engine, if not `google`");
export const SERPAPI_URL = endpointNeed('SERPAPI_BASE_URL', 'SerpAPI', 'https://serpapi.com');

const SHOWN = ['title', 'link', 'snippet', 'date', 'answer', 'result', 'description'] as const;
type Hit = Partial<Record<(typeof SHOWN)[number], string>>;

export const searchInput = z.strictObject({
  query: z.string().trim().min(1).max(2000),
  num: z.int().min(1).max(100).default(10).describe('The most results to give. Google gives about ten a page.'),
  hl: z.string().max(10).default('en').describe('The language.'),
  gl: z.string().max(10).default('us').describe('The country.'),
  location: z.string().max(200).optional().describe('Such as `Austin, Texas`.'),
  device: z.enum(['desktop', 'tablet', 'mobile']).default('desktop'),
  no_cache: z.boolean().default(false).describe("Bypass SerpAPI's cache, which costs a search."),
  start: z.int().min(0).max(1000).default(0).describe("The last page's `next_start`."),
});
type Search = z.output<typeof searchInput>;

interface Answer {
  error?: string;
  search_metadata?: { status?: string };
  organic_results?: Fields[];
  news_results?: Fields[];
  answer_box?: Fields;
  knowledge_graph?: Fields;
  serpapi_pagination?: { next?: string };
}

interface Found extends Fields {
  organic_results: Hit[];
  answer_box?: Hit;
  knowledge_graph?: Hit;
  next_start?: number;
  note?: string;
}

export function engine(): string {
  return valueOf(SERPAPI_ENGINE) ?? 'google';
}

export async function searchWeb({ query: q, ...options }: Search, signal: AbortSignal): Promise<Found> {
  const url = urlOf(SERPAPI_URL.url())`/search.json`;
  // The Google engine has no `num`, and the free cache serves only a search with the very same parameters.
  const num = engine() === 'google' ? undefined : options.num;
  const query = { engine: engine(), q, ...options, num, api_key: requiredValue(SERPAPI_KEY, 'web') };
  // Never repeated, since each attempt may be billed.
  const request = { service: 'SerpAPI', url, query, isRepeatable: false, redirects: 0, timeoutMs: 60_000, signal };
  const answer = await sendForJson<Answer>(request, explain);
  // A search that finds nothing has an `error` too, but succeeded.
  if (answer.search_metadata?.status !== 'Success') {
    const message = `SerpAPI could not search: ${answer.error?.slice(0, 500) ?? 'it gave no results and no reason.'}`;
    throw new Failure('bad-answer', message, { fix: 'Try again later.' });
  }
  const all = answer.organic_results ?? answer.news_results ?? [];
  const hits = all.slice(0, options.num).map((hit) => shortened(hit, SHOWN));
  const { items } = pageOf(hits, 0);
  const next = Number(URL.parse(answer.serpapi_pagination?.next ?? '')?.searchParams.get('start')) || undefined;
  return {
    answer_box: answer.answer_box && shortened(answer.answer_box, SHOWN),
    knowledge_graph: answer.knowledge_graph && shortened(answer.knowledge_graph, SHOWN),
    organic_results: items,
    next_start: items.length < all.length ? options.start + items.length : next,
    note: answer.error,
  };
}

export function asMarkdown(hits: Hit[], start: number): string {
  const line = (text = ''): string => text.replaceAll(/\s+/g, ' ').replaceAll(/[\\[\]]/g, '\\$&');
  const target = (link = ''): string => link.replaceAll(/[\s<>]/g, encodeURIComponent);
  return hits
    .map((hit, index) =>
      `${start + index + 1}. [${line(hit.title)}](<${target(hit.link)}>) ${line(hit.snippet)}`.trim(),
    )
    .join('\n');
}

function explain(response: HttpResponse<unknown>): Failure {
  const { error } = fieldsOf(response.body) as Answer;
  const failure = statusFailure('SerpAPI', response, error);
  if (response.status === 401) return new Failure(failure.code, failure.message, { fix: askToAuthorize('web') });
  return error?.includes('run out') ? new Failure(failure.code, failure.message, { fix: 'Tell the user.' }) : failure;
}
