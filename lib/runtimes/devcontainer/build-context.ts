import path from 'node:path';
import { peek } from '../../system/files.ts';
import type { Approval } from '../../workspace/approvals.ts';
import { parseGitConfig } from '../../workspace/planted/config-file.ts';
import { holdsCredential, shownKey } from '../../workspace/planted/config-rules.ts';

const IGNORES_GIT = /^\ufeff?(\*\*\/|\/)?\.git(\*|\/)?\s*$/m;

/** A build can copy `.git` into the image, which would get round the container's own git directory. */
export function buildContextPowers(context: string): Approval[] {
  const settings = parseGitConfig(peek(path.join(context, '.git/config'))?.toString('latin1') ?? '');
  const keys = new Set(settings.filter(holdsCredential).map(({ key }) => shownKey(key)));
  if (keys.size === 0 || IGNORES_GIT.test(peek(path.join(context, '.dockerignore'))?.toString() ?? '')) return [];
  return [...keys].map((key) => ({ kind: 'build-credential', key, context }));
}
