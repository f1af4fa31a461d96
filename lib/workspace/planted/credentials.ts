import path from 'node:path';
import { assumesYes, canAsk, confirm, note } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { type RawPath, shownRaw } from '../../system/raw-path.ts';
import { type Approval, approvalText, distinctApprovals } from '../approvals.ts';
import { answersKey, recallApprovals, rememberApprovals } from '../memory.ts';
import type { WorkspaceTarget } from '../workspace.ts';
import type { Setting } from './config-file.ts';
import { holdsCredential, shownKey } from './config-rules.ts';
import { rawStatsOf } from './entries.ts';
import { liesIn, type Reach } from './reach.ts';

/** Names each credential in these configuration files that the workspace can read, without its secret. */
export function readableCredentials(configs: Map<RawPath, Setting[]>, { places, hidden }: Reach): Approval[] {
  // The project is the innermost checkout. A repository nested in it is one of its files.
  const tops = places.filter((place) => rawStatsOf(path.join(place, '.git')));
  const isNested = (file: RawPath): boolean =>
    tops.some((top) => liesIn([top], file) && /^\/.+\/\.git\//s.test(file.slice(top.length))) &&
    !tops.some((top) => liesIn([path.join(top, '.git')], file));
  const credentials = [...configs]
    .filter(([file]) => liesIn(places, file) && !liesIn(hidden, file) && !isNested(file))
    .flatMap(([file, settings]) =>
      settings
        .filter(holdsCredential)
        .map(({ key }): Approval => ({ kind: 'git-credential', key: shownKey(key), file: shownRaw(file) })),
    );
  return distinctApprovals(credentials);
}

/** Throws unless the user lets the workspace read these credentials, or has done so before. */
export async function approveCredentials(credentials: Approval[], { key, name }: WorkspaceTarget): Promise<void> {
  if (credentials.length === 0) return;
  const answers = answersKey(key);
  const isApproved = recallApprovals(answers);
  const missing = credentials.filter((credential) => !isApproved(credential));
  if (missing.length === 0) return;
  const list = missing.map((credential) => `\n  - ${approvalText(credential)}`).join('');
  const exposure = `The container of ${name} can read a credential in git's configuration:${list}`;
  const yes = assumesYes();
  const isAsked = !yes && canAsk();
  if (yes || isAsked) note(yes ? `${exposure}\nAllowed by --yes.` : exposure);
  if (!yes && !(isAsked && (await confirm('Go on all the same, now and from now on?')))) {
    throw new Failure('not-approved', isAsked ? `You did not let ${name} read the credential.` : exposure, {
      fix: 'Move it to a credential helper, such as your keychain, or allow this with --yes.',
    });
  }
  rememberApprovals(answers, missing);
}
