import { fieldsOf, listOf, parseObject } from '../../system/fields.ts';
import { type GithubScope, Refusal } from '../grant.ts';
import { readAtMost, type Signed, type WebRequest } from '../upstream.ts';
import { subjectsOf } from './graphql-scope.ts';

const LONGEST_REQUEST_BYTES = 256 * 1024;
const OWNER_QUERY = `query($ids: [ID!]!) { nodes(ids: $ids) {
  ... on Repository { nameWithOwner }
  ... on RepositoryNode { repository { nameWithOwner } }
} }`;

/** Throws unless the request stays within the project's repositories. It goes on as it was understood here. */
export async function signGraphql(
  bearer: Record<string, string>,
  { repositories }: GithubScope,
  { request, url, upstream }: WebRequest,
): Promise<Signed> {
  const { query, variables, operationName } =
    parseObject((await readAtMost(request, LONGEST_REQUEST_BYTES)).toString()) ?? {};
  if (typeof query !== 'string') throw new Refusal('the request has no GraphQL query');
  const subjects = subjectsOf(query, fieldsOf(variables));
  const ids = [...new Set(subjects.ids)];
  const headers = { ...bearer, 'content-type': 'application/json' };
  const asking = JSON.stringify({ query: OWNER_QUERY, variables: { ids } });
  const answer =
    ids.length > 0 ? parseObject((await upstream.ask({ method: 'POST', url, headers }, asking)).toString()) : {};
  const nodes = listOf(fieldsOf(answer?.data).nodes).map(fieldsOf);
  const owners = ids.map((_, index) => nodes[index]?.nameWithOwner ?? fieldsOf(nodes[index]?.repository).nameWithOwner);
  const isOurs = (name: unknown): boolean => typeof name === 'string' && repositories.includes(name.toLowerCase());
  if (![...subjects.repositories, ...owners].every(isOurs))
    throw new Refusal(`--credential github reaches only ${repositories.join(' and ')}`);
  return { headers: bearer, head: Buffer.from(JSON.stringify({ query, variables, operationName })), isWhole: true };
}
