import { z } from 'zod';
import { oneAtATime } from '../../../lib/system/one-at-a-time.ts';
import { refusal } from '../../frame/file-refusals.ts';
import { listPage, pageOffset as offset } from '../../frame/results.ts';
import { type PackHost, type Tool, tool } from '../../frame/tool.ts';
import { inspectFile, readPage } from './content.ts';
import { diff, diffInput } from './diff.ts';
import { countLines, encode, encodingOf } from './encodings.ts';
import { encoding, oneFile, pathname } from './parameters.ts';
import { patch, patchInput } from './patch.ts';
import { searchTools } from './search-tools.ts';
import { deletePath, transfer, transferInput } from './transfer.ts';
import { Versions } from './versions.ts';

const withVersions = oneFile.extend({
  backup_dir: z.string().max(4096).optional().describe('Where its versions are kept, if not beside it.'),
});

export function makeTools(host: PackHost): Tool[] {
  // Models send several patches for one file at once, and each must see the result of the one before.
  const inTurn = oneAtATime();
  return [
    tool({
      name: 'file_read',
      description:
        'Reads a text file in the workspace, a page at a time. `size` is of the file and `lines` of the page.',
      input: oneFile.extend({ encoding, offset: offset.describe("In bytes: the last page's `next_offset`.") }),
      effect: 'reads',
      run: (input, { files }) => readPage(files, input.file_path, encodingOf(input.encoding), input.offset),
    }),
    tool({
      name: 'file_write',
      description: 'Writes a whole file, replacing any that is there.',
      input: oneFile.extend({ content: z.string().max(4_000_000), encoding, create_dirs: z.boolean().default(true) }),
      effect: 'changes',
      async run({ file_path: given, content, encoding, create_dirs: makesFolders }, { files }) {
        const bytes = encode(content, encodingOf(encoding));
        const path = await files.write(given, bytes, { makesFolders });
        return { path, size: bytes.length, lines: countLines(content) };
      },
    }),
    tool({
      name: 'file_stat',
      description: "Gives a path's type, size, permissions and times, in seconds since 1970.",
      input: oneFile,
      effect: 'reads',
      async run({ file_path: given }, { files }) {
        const facts = await inspectFile(files, given);
        if (!facts) throw refusal('missing', files.pathOf(given));
        return { path: files.pathOf(given), exists: true, ...facts };
      },
    }),
    tool({
      name: 'file_exists',
      description: 'Says whether a path exists, and whether it is a file or a folder.',
      input: oneFile,
      effect: 'reads',
      async run({ file_path: given }, { files }) {
        const type = (await inspectFile(files, given))?.type;
        return { exists: type !== undefined, is_file: type === 'file', is_directory: type === 'directory' };
      },
    }),
    tool({
      name: 'file_delete',
      description: 'Deletes a file, a folder or a link. What a link leads to stays.',
      input: oneFile.extend({
        recursive: z.boolean().default(false).describe('Needed for a folder that is not empty.'),
      }),
      effect: 'destroys',
      run: ({ file_path: given, recursive }, { files }) => deletePath(files, given, recursive),
    }),
    tool({
      name: 'file_copy',
      description: 'Copies a file or a folder. Links in a folder are copied as links.',
      input: transferInput,
      effect: 'changes',
      run: (input, call) => transfer('copy', input, call, host),
    }),
    tool({
      name: 'file_move',
      description: 'Moves or renames a file, a folder or a link.',
      input: transferInput,
      effect: 'changes',
      run: (input, call) => transfer('move', input, call, host),
    }),
    tool({
      name: 'file_diff',
      description: 'Compares two files line by line.',
      input: diffInput,
      effect: 'reads',
      run: (input, { files }) => diff(files, input),
    }),
    tool({
      name: 'file_backup',
      description: 'Keeps a copy of a file as a version that file_restore can bring back.',
      input: withVersions,
      effect: 'changes',
      run: (input, { files }) => new Versions(files, input.file_path, input.backup_dir).backUp(),
    }),
    tool({
      name: 'file_list_versions',
      description: "Lists a file's kept versions, newest first.",
      input: withVersions.extend({ offset }),
      effect: 'reads',
      async run(input, { files }) {
        const versions = new Versions(files, input.file_path, input.backup_dir);
        const all = await versions.list();
        return { versions_dir: versions.folder, count: all.length, ...listPage('versions', all, input.offset) };
      },
    }),
    tool({
      name: 'file_restore',
      description: 'Brings back a kept version of a file, also of one that has been deleted.',
      input: withVersions.extend({
        version_name: pathname.describe('A `name` from file_list_versions.'),
        create_backup: z.boolean().default(true).describe('Keep the present content as a version first.'),
      }),
      effect: 'changes',
      run({ file_path: given, backup_dir: folder, version_name: version, create_backup: backsUp }, { files }) {
        return inTurn(() => new Versions(files, given, folder).restore(version, backsUp));
      },
    }),
    tool({
      name: 'file_patch',
      description: 'Replaces literal text in a file and keeps every other byte. Fails if the text is not there.',
      input: patchInput,
      effect: 'changes',
      run: (input, { files }) => inTurn(() => patch(files, input)),
    }),
    ...searchTools,
  ];
}
