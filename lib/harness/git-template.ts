import { mkdirSync, writeFileSync } from 'node:fs';
import { list } from 'tar';
import { blobId } from '../git/blobs.ts';
import { fetchRevision, findRevision, type GitRemote, listRefs } from '../git/remote.ts';
import { git } from '../git/run.ts';
import { Failure } from '../system/errors.ts';
import { shown } from '../system/printable.ts';
import { withoutLogins } from '../system/redact.ts';
import { type Template, type TemplateEntry, vetEntries } from './template.ts';
import path from 'node:path';

const AS_COMMITTED = '* -text -ident -filter -working-tree-encoding -export-ignore -export-subst\n';
const KINDS: Record<string, TemplateEntry['kind']> = { 120000: 'link', 160000: 'submodule' };

export interface TreeEntry extends TemplateEntry {
  mode: number;
  id: string;
}

/** One commit's files. The commit is never checked out, so git writes none of its names and runs no filter. */
export async function gitTemplate(remote: GitRemote, draft: string): Promise<Template> {
  const commit = await fetchRevision(remote.url, findRevision(remote, await listRefs(remote.url)), draft);
  const { taken, leftOut } = vetEntries(parseTree(await git(draft, ['ls-tree', '-r', '-z', '--long', commit])));
  const contents = await readBlobs(draft, commit);
  const files = taken.map(({ name, mode, id }) => {
    const bytes = contents.get(id);
    if (bytes) return { name, mode, bytes };
    throw new Failure('bad-template', `Git gave other bytes for ${shown(name)} than were committed.`, {
      fix: 'Clone the template, and name its folder.',
    });
  });
  return { origin: `${withoutLogins(remote.url)}#${commit}`, files, leftOut };
}

/** Reads the output of `git ls-tree -z`. */
export function parseTree(listing: string): TreeEntry[] {
  return [...listing.matchAll(/(\d+) \w+ (\w+) *(\S*)\t([^\0]*)\0/g)].map(
    ([, mode = '', id = '', size, name = '']) => ({
      name,
      kind: KINDS[mode] ?? 'file',
      size: Number(size) || 0,
      mode: mode === '100755' ? 0o777 : 0o666,
      id,
    }),
  );
}

/** The bytes of a commit's files, by their ids. The names in the archive are not used. */
async function readBlobs(repository: string, commit: string): Promise<Map<string, Buffer>> {
  const file = path.join(repository, 'template.tar');
  mkdirSync(path.join(repository, '.git/info'), { recursive: true });
  writeFileSync(path.join(repository, '.git/info/attributes'), AS_COMMITTED);
  await git(repository, ['archive', '--worktree-attributes', '--format=tar', `--output=${file}`, commit]);
  const reads: Promise<Buffer>[] = [];
  await list({ file, onReadEntry: (entry) => void reads.push(entry.concat()) });
  return new Map((await Promise.all(reads)).map((bytes) => [blobId(bytes, commit), bytes]));
}
