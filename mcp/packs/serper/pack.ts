import { z } from 'zod';
import { askToAuthorize, type Need, requiredValue } from '../../../lib/access/credential-store.ts';
import { type HttpResponse, sendForJson, statusFailure, urlOf } from '../../../lib/http/request.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { type Fields, fieldsOf, objectsOf } from '../../../lib/system/fields.ts';
import { endpointNeed } from '../../frame/needs.ts';
import { pageOf } from '../../frame/results.ts';
import { type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import { shortened } from '../web/hits.ts';

const KEY: Need = { name: 'SERPER_API_KEY', describe: 'The key from https://serper.dev', isSecret: true };
const BASE_URL = endpointNeed('SERPER_BASE_URL', 'Serper', 'https://google.serper.dev');
// Not repeated, since each attempt may be billed. Not redirected, since the key would go along.
const LIMITS = { method: 'POST', redirects: 0, timeoutMs: 60_000, limitBytes: 4 * 2 ** 20 } as const;
const MOST_RELATED = 5;

export const setup: PackSetup = { needs: [KEY, BASE_URL] };

export function makeTools(): Tool[] {
  return [
    tool({
      name: 'serper_search',
      description: "Searches Google through Serper. Gives titles, links and snippets, and Google's own answer if any.",
      input: z.strictObject({
        query: z.string().trim().min(1).max(2048),
        num_results: z.int().min(1).max(10).default(5),
        page: z.int().min(1).max(100).default(1).describe('Each page is another search.'),
      }),
      effect: 'reads',
      isUntrusted: true,
      async run({ query: q, num_results: num, page }, { signal }) {
        const url = urlOf(BASE_URL.url())`/search`;
        const headers = { 'x-api-key': requiredValue(KEY, 'serper') };
        const json = { q, num, ...(page > 1 && { page }) };
        const answer = await sendForJson({ service: 'Serper', url, headers, json, signal, ...LIMITS }, explain);
        return resultOf(fieldsOf(answer), num);
      },
    }),
  ];
}

function resultOf({ answerBox, knowledgeGraph, organic, relatedSearches }: Fields, count: number): Fields {
  const hits = objectsOf(organic).map((hit) => shortened(hit, ['title', 'link', 'date', 'snippet']));
  const related = objectsOf(relatedSearches).flatMap((search) => shortened(search, ['query']).query ?? []);
  return {
    answer_box: answerBox && shortened(fieldsOf(answerBox), ['title', 'answer', 'snippet', 'link']),
    knowledge_graph: knowledgeGraph && shortened(fieldsOf(knowledgeGraph), ['title', 'type', 'description', 'website']),
    results: pageOf(hits.slice(0, count), 0).items,
    related_searches: related.slice(0, MOST_RELATED),
  };
}

function explain(response: HttpResponse<unknown>): Failure {
  const { message } = fieldsOf(response.body);
  const detail = typeof message === 'string' ? message : undefined;
  const failure = statusFailure('Serper', response, detail);
  const fix = {
    400: detail?.includes('credits') ? 'Tell the user.' : undefined,
    401: askToAuthorize('serper'),
    403: askToAuthorize('serper'),
  }[response.status];
  return fix ? new Failure(failure.code, failure.message, { fix }) : failure;
}
