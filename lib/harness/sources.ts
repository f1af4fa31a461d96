import { existsSync } from 'node:fs';
import { isGitUrl, parseRemote } from '../git/remote.ts';
import { makeDraftFolder, removePath } from '../provision/cache.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { withProgress } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { hostPath, withHome } from '../system/paths.ts';
import { withoutLogins } from '../system/redact.ts';
import { confinedPath } from '../workspace/host-paths.ts';
import { folderTemplate } from './folder-template.ts';
import { gitTemplate } from './git-template.ts';
import type { Template } from './template.ts';

/** Reads a whole template into memory: a folder, a git URL, or either with `#REF`. */
export async function readTemplate(given: string, cleanup: Cleanup): Promise<Template> {
  const source = withHome(given);
  if (existsSync(hostPath(source))) return folderTemplate(confinedPath(source));
  const remote = parseRemote(source);
  if (remote.url && existsSync(hostPath(remote.url))) remote.url = confinedPath(remote.url);
  else if (!isGitUrl(remote.url)) {
    throw new Failure('no-template', `There is no folder at ${remote.url}.`, { fix: 'Name a folder or a git URL.' });
  }
  const draft = makeDraftFolder();
  cleanup.add(() => removePath(draft));
  return withProgress(`Fetching ${withoutLogins(source)}`, () => gitTemplate(remote, draft));
}
