import { type GithubScope, Refusal } from '../grant.ts';
import type { Signed, WebRequest } from '../upstream.ts';
import { signPush } from './push.ts';

const GIT_PATH =
  /^\/(?<repository>[\w.-]+\/[\w.-]+?)(?:\.git)?\/(?<rest>info\/refs|git-(?:upload|receive)-pack|info\/lfs\/.*)$/;
const API_PATH = /^repos\/(?<repository>[\w.-]+\/[\w.-]+)(?<rest>\/.*)?$/;
const LFS = /^info\/lfs\/(objects\/batch|locks\/verify|objects\/[\da-f]{64}\/verify)$/;
/** What `gh` asks before it does anything else. */
const ABOUT_THE_TOKEN = ['', 'user', 'rate_limit', 'meta'];
const READABLE =
  /^(\/(pulls|issues|commits|contents|branches|tags|releases|labels|milestones|assignees|compare|git|readme|check-runs|check-suites|statuses|tarball|zipball|actions\/(runs|jobs|workflows|artifacts))(\/.*)?)?\/?$/;
/** Nothing here moves a branch or approves anything. */
const WRITABLE =
  /^\/(issues(\/\d+(\/(comments|labels|assignees))?|\/comments\/\d+)?|pulls(\/\d+(\/(comments|requested_reviewers))?)?)$/;

/** Undefined if the request is not about the project's repositories. Throws if it is, but does more than it may. */
export async function signForGithub(token: string, scope: GithubScope, web: WebRequest): Promise<Signed | undefined> {
  const { request, url } = web;
  // The forge might resolve these after we have judged the path.
  if (/(^|\/|%2f|%5c)(\.|%2e){2}|%25/i.test(url.pathname)) return undefined;
  const address = url.origin + url.pathname;
  const isReading = request.method === 'GET' || request.method === 'HEAD';
  const bearer = { authorization: `Bearer ${token}` };
  if (address === scope.api.replace(/(v3\/)?$/, 'graphql') && request.method === 'POST' && !url.search)
    return (await import('./graphql.ts')).signGraphql(bearer, scope, web);

  const apiPath = address.startsWith(scope.api) ? address.slice(scope.api.length) : undefined;
  if (apiPath !== undefined && isReading && ABOUT_THE_TOKEN.includes(apiPath)) return { headers: bearer };
  const { repository = '', rest = '' } =
    (apiPath === undefined ? GIT_PATH.exec(url.pathname) : API_PATH.exec(apiPath))?.groups ?? {};
  if (!scope.repositories.includes(repository.toLowerCase())) return undefined;
  const tooMuch = new Refusal(`--credential github does not allow ${request.method} ${url.pathname.slice(0, 200)}`);
  if (apiPath !== undefined) {
    const isAllowed = isReading
      ? READABLE.test(rest)
      : /^(POST|PATCH)$/.test(request.method ?? '') && WRITABLE.test(rest);
    if (!isAllowed) throw tooMuch;
    return { headers: bearer };
  }

  const headers = { authorization: `Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}` };
  if (rest === 'git-receive-pack' && request.method === 'POST') return signPush(headers, scope, web);
  if (rest === 'info/refs' ? isReading : request.method === 'POST' && (rest === 'git-upload-pack' || LFS.test(rest)))
    return { headers };
  throw tooMuch;
}
