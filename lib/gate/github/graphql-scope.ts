import { type FieldNode, Kind, parse, type SelectionSetNode, valueFromASTUntyped } from 'graphql';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { Refusal } from '../grant.ts';

// In GitHub's graph every object leads to others. So a query may go deeper only through fields that stay within a
// repository. Through any other field, such as `author`, it gets names and ids and no more.

const MOST_TOKENS = 10_000;
const names = (text: string): Set<string> => new Set(text.split(/\s+/));

const STAYS_WITHIN = names(`nodes edges node pageInfo issue issues issueOrPullRequest pullRequest pullRequests comments
  commentEdge reviews latestReviews reviewRequests reviewThreads reactionGroups labels label milestone milestones commits
  commit files authors mergeCommit potentialMergeCommit autoMergeRequest statusCheckRollup contexts checkSuite workflowRun
  workflow checkRunCountsByState statusContextCountsByState ref baseRef headRef defaultBranchRef target compare
  branchProtectionRule release releases latestRelease releaseAssets issueTemplates pullRequestTemplates primaryLanguage
  languages licenseInfo`);
const OUTSIDE_OBJECTS = names('nodes pageInfo owner organization defaultBranchRef project column');
const OUTSIDE_VALUES = names(`__typename id databaseId login name slug nameWithOwner number url sshUrl description
  totalCount hasNextPage endCursor isPrivate viewerPermission hasIssuesEnabled hasWikiEnabled mergeCommitAllowed
  rebaseMergeAllowed squashMergeAllowed`);
/** This value is a credential itself. */
const SECRET_VALUES = names('tempCloneToken');
/** Each mutation that is allowed, with the part of its input that names what it changes. */
const MUTATIONS = new Map(
  Object.entries({
    repositoryId: 'createPullRequest createIssue',
    pullRequestId: 'updatePullRequest closePullRequest reopenPullRequest markPullRequestReadyForReview requestReviews',
    issueId: 'closeIssue reopenIssue',
    id: 'updateIssue',
    subjectId: 'addComment',
    labelableId: 'addLabelsToLabelable removeLabelsFromLabelable',
  }).flatMap(([input, mutations]) => [...names(mutations)].map((mutation) => [mutation, input] as const)),
);

type Place = 'query' | 'mutation' | 'subscription' | 'within' | 'outside' | 'schema';

/** The repositories and the objects at which a request starts. The caller checks whose they are. */
export interface Subjects {
  repositories: string[];
  ids: string[];
}

/** Throws if the request could read or change anything beyond its subjects. */
export function subjectsOf(query: string, given: Fields): Subjects {
  const { definitions } = ifPossible(() => parse(query, { maxTokens: MOST_TOKENS })) ?? {};
  if (!definitions) throw new Refusal('the GraphQL query is malformed or too long');
  const subjects: Subjects = { repositories: [], ids: [] };
  const fragments = definitions.filter((one) => one.kind === Kind.FRAGMENT_DEFINITION);

  for (const operation of definitions.filter((one) => one.kind === Kind.OPERATION_DEFINITION)) {
    const defaults = (operation.variableDefinitions ?? []).map(({ variable, defaultValue }): [string, unknown] => [
      variable.name.value,
      defaultValue && valueFromASTUntyped(defaultValue),
    ]);
    const variables = { ...Object.fromEntries(defaults), ...given };
    const seen = new Set<string>();
    const visit = (set: SelectionSetNode | undefined, place: Place): void => {
      for (const selection of set?.selections ?? []) {
        if (selection.kind === Kind.FIELD)
          visit(selection.selectionSet, placeAfter(selection, place, variables, subjects));
        else if (selection.kind === Kind.INLINE_FRAGMENT) visit(selection.selectionSet, place);
        else if (seen.size < seen.add(`${place} ${selection.name.value}`).size) {
          for (const { name, selectionSet } of fragments)
            if (name.value === selection.name.value) visit(selectionSet, place);
        }
      }
    };
    visit(operation.selectionSet, operation.operation);
  }
  return subjects;
}

function placeAfter(field: FieldNode, place: Place, variables: Fields, subjects: Subjects): Place {
  const name = field.name.value;
  const given = (field.arguments ?? []).map((one): [string, unknown] => [
    one.name.value,
    valueFromASTUntyped(one.value, variables),
  ]);
  const { owner, name: repository, id, input } = Object.fromEntries(given);
  const startAt = (subject: unknown): Place | undefined =>
    typeof subject === 'string' ? (subjects.ids.push(subject), 'within') : undefined;
  const next = (): Place | undefined => {
    if (place === 'schema' || name === '__typename') return 'schema';
    if (place === 'within') return SECRET_VALUES.has(name) ? undefined : STAYS_WITHIN.has(name) ? 'within' : 'outside';
    if (place === 'outside')
      return (field.selectionSet ? OUTSIDE_OBJECTS : OUTSIDE_VALUES).has(name) ? 'outside' : undefined;
    if (place === 'mutation')
      return MUTATIONS.has(name) ? startAt(fieldsOf(input)[MUTATIONS.get(name) ?? '']) : undefined;
    if (place !== 'query') return undefined;
    if (name === 'repository') return (subjects.repositories.push(`${String(owner)}/${String(repository)}`), 'within');
    if (name === 'node') return startAt(id);
    return name === 'viewer' ? 'outside' : ['__type', '__schema', 'rateLimit'].includes(name) ? 'schema' : undefined;
  };
  // GraphQL forbids a repeated argument, so nothing is lost by not guessing which one the forge would take.
  const after = new Set(given.map(([key]) => key)).size === given.length ? next() : undefined;
  if (!after) throw new Refusal(`--credential github does not allow the GraphQL field ${name.slice(0, 100)} there`);
  return after;
}
