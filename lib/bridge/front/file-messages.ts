import path from 'node:path';
import { z } from 'zod';
import type { ResultOf } from '../../codex/protocol.ts';
import { RpcError } from '../../codex/rpc.ts';
import { listOf } from '../../system/fields.ts';
import { isWithin } from '../../system/paths.ts';

// The shapes of file searches, watches and diffs. An editor opens the paths in them, and the workspace can send
// anything, so only known fields pass, and only paths within what the client asked about.

const LONGEST_TEXT = 4096;
const MOST_ROOTS = 64;

const text = z.string().max(LONGEST_TEXT);
const roots = z.array(text).max(MOST_ROOTS);

export const SEARCH = z.object({ query: text, roots, cancellationToken: text.nullish() });
export const SESSION = z.object({ sessionId: text });
export const SESSION_START = SESSION.extend({ roots });
export const SESSION_UPDATE = SESSION.extend({ query: text });
export const UNWATCH = z.object({ watchId: text });
export const WATCH = UNWATCH.extend({ path: text });
export const DIFF = z.object({ cwd: text });

const DIFF_RESULT = z.object({ sha: z.string().regex(/^[\da-f]{40,64}$/), diff: z.string() });
const MATCH = z.object({
  root: z.string(),
  path: z.string().refine(staysBelow),
  match_type: z.enum(['file', 'directory']),
  file_name: z.string().refine((name) => !name.includes('/') && staysBelow(name)),
  score: z.number(),
  indices: z.array(z.number()).nullable(),
});

export function checkParams<Params>(shape: z.ZodType<Params>, params: unknown): Params {
  const { data, error } = shape.safeParse(params);
  if (!error) return data;
  const [issue] = error.issues;
  throw new RpcError(`Invalid request: ${issue?.path.join('.')}: ${issue?.message}`);
}

export function checkDiff(result: unknown): ResultOf<'gitDiffToRemote'> {
  const { data } = DIFF_RESULT.safeParse(result);
  if (!data) throw new RpcError("The workspace's answer is not a diff.", -32603);
  return data;
}

export function matchesIn(searched: string[], files: unknown): ResultOf<'fuzzyFileSearch'>['files'] {
  return listOf(files)
    .flatMap((file) => MATCH.safeParse(file).data ?? [])
    .filter(({ root }) => searched.includes(root));
}

export function changesIn(watched: string, changedPaths: unknown): string[] {
  return listOf(changedPaths).filter(
    (changed): changed is string =>
      typeof changed === 'string' && path.isAbsolute(changed) && isDirect(changed) && isWithin(watched, changed),
  );
}

function staysBelow(name: string): boolean {
  return !path.isAbsolute(name) && isDirect(name);
}

function isDirect(name: string): boolean {
  return !name.includes('\0') && !name.split('/').includes('..');
}
