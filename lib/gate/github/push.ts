import type { IncomingMessage } from 'node:http';
import { tryGit } from '../../git/run.ts';
import { poll } from '../../system/poll.ts';
import { toRaw } from '../../system/raw-path.ts';
import { type GithubScope, Refusal } from '../grant.ts';
import type { Signed, WebRequest } from '../upstream.ts';
import {
  FLUSH,
  packet,
  packetsIn,
  parsePush,
  type PushRequest,
  type RefUpdate,
  rejection,
  wholeRejection,
} from './packets.ts';

const LONGEST_LIST_BYTES = 256 * 1024;
/** A commit that was made a moment ago is still on its way to the host. */
const EXCHANGE_LIMIT_MS = 5000;
const RESULT_TYPE = 'application/x-git-receive-pack-result';
const BRANCHES = 'refs/heads/';
/** An empty repository has no default branch yet, and its first becomes that. */
const USUAL_DEFAULTS = ['main', 'master'];

/** The branches that each grant has created, by their repository's address. */
const created = new WeakMap<GithubScope, Set<string>>();

/** Reads the list of refs at the start of a push, and throws unless each may change. */
export async function signPush(headers: Record<string, string>, scope: GithubScope, web: WebRequest): Promise<Signed> {
  if (web.request.headers['content-encoding']) throw new Refusal('a push may not be compressed as a whole');
  const { push, head } = await readList(web.request);
  if (push.updates.length === 0) return { headers, head };
  const onForge = await listRefs(push.updates, headers, web);
  const own = created.get(scope) ?? new Set<string>();
  created.set(scope, own);
  const idOf = (ref: string): string => `${web.url.pathname.toLowerCase().replace('.git/', '/')} ${ref}`;
  for (const update of push.updates) {
    const problem = await problemWith(update, onForge, scope, own.has(idOf(update.ref)));
    if (!problem) continue;
    const body = rejection(push, `the network gate: ${problem}`);
    throw new Refusal(problem, { type: RESULT_TYPE, body });
  }
  // A branch is the workspace's own only once the forge has taken it. Otherwise someone else may make it later.
  const fresh = push.updates.filter(({ ref }) => !onForge.tips.has(ref));
  let report = '';
  const onAnswer = (piece: Buffer): void => {
    report = report.slice(-LONGEST_LIST_BYTES) + piece.toString('latin1');
    for (const { ref } of fresh) if (report.includes(packet(`ok ${ref}\n`))) own.add(idOf(ref));
  };
  return { headers, head, onAnswer };
}

interface ForgeRefs {
  defaultRef: string | undefined;
  tips: Map<string, string>;
}

async function problemWith(
  { to, ref }: RefUpdate,
  { defaultRef, tips }: ForgeRefs,
  { allowedBranches, workingBranch, folder }: GithubScope,
  isOwn: boolean,
): Promise<string | undefined> {
  const branch = ref.slice(BRANCHES.length, 200);
  if (!ref.startsWith(BRANCHES)) return 'only branches may be pushed';
  if (/^0+$/.test(to)) return `${branch} may not be deleted`;
  const is = (name: string | undefined): boolean => name !== undefined && ref === BRANCHES + toRaw(name);
  const isDefault = defaultRef === undefined ? USUAL_DEFAULTS.some(is) : ref === defaultRef;
  const tip = tips.get(ref);
  if (!allowedBranches.some(is)) {
    const hint = `The user can allow it with --allow-push ${branch}`;
    if (isDefault) return `${branch} is the default branch. Push another. ${hint}`;
    if (tip && !isOwn && !is(workingBranch)) return `${branch} exists, and is not the working branch. ${hint}`;
  }
  return !tip || (await isAncestor(folder, tip, to)) ? undefined : `a push may only add commits to ${branch}`;
}

/** The host's repository is asked, since the workspace could say anything. */
async function isAncestor(folder: string, older: string, newer: string): Promise<boolean> {
  const git = async (...args: string[]): Promise<boolean> =>
    (await tryGit(folder, ['--no-replace-objects', ...args])).status === 0;
  await poll(() => git('cat-file', '-e', newer), { limitMs: EXCHANGE_LIMIT_MS, everyMs: 100 });
  return git('merge-base', '--is-ancestor', older, newer);
}

async function readList(request: IncomingMessage): Promise<{ push: PushRequest; head: Buffer }> {
  let head = Buffer.alloc(0);
  try {
    for await (const part of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      const push = parsePush((head = Buffer.concat([head, part])));
      if (push) return { push, head };
      if (head.length > LONGEST_LIST_BYTES) break;
    }
    throw new Refusal("a push's list of refs is too long, or has no end. Push fewer at a time");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const body = wholeRejection(head, `the network gate: ${error.message}`);
    throw new Refusal(error.message, { type: RESULT_TYPE, body });
  }
}

/** The forge is asked what it has, since the workspace's word for that could make an old branch look new. */
async function listRefs(
  updates: RefUpdate[],
  signed: Record<string, string>,
  { url, upstream }: WebRequest,
): Promise<ForgeRefs> {
  const wanted = ['symrefs', ...['HEAD', ...updates.map(({ ref }) => ref)].map((ref) => `ref-prefix ${ref}`)];
  const body = [packet('command=ls-refs\n'), '0001', ...wanted.map((line) => packet(`${line}\n`)), FLUSH].join('');
  const headers = { ...signed, 'content-type': 'application/x-git-upload-pack-request', 'git-protocol': 'version=2' };
  const answer = await upstream.ask(
    { method: 'POST', url: new URL('git-upload-pack', url), headers },
    Buffer.from(body, 'latin1'),
  );
  const lines = packetsIn(answer)?.map((line) => line.split(' '));
  if (!lines) throw new Refusal('it does not list its branches');
  return {
    defaultRef: lines.find(([, ref]) => ref === 'HEAD')?.[2]?.replace('symref-target:', ''),
    tips: new Map(lines.map(([tip = '', ref = '']) => [ref, tip])),
  };
}
