import { createHash } from 'node:crypto';
import path from 'node:path';
import { messageOf } from '../../system/errors.ts';
import { homeFolder, isWithin } from '../../system/paths.ts';
import type { ExecServer } from '../remote/exec-server.ts';
import {
  type FolderCopy,
  folderPattern,
  type HostFileOptions,
  type HostFileSource,
  uploadHostFiles,
} from './host-files.ts';
import { readSkillFiles } from './skill-files.ts';

/** The user's skills. A command that names one gets a copy of its whole folder. */
export function userSkills(options: HostFileOptions): HostFileSource {
  const hints = ['skills', homeFolder(), options.codexHome];
  const copied = new Set<string>();
  return {
    mayBeNamed: (method, text) => method === 'process/start' && hints.some((hint) => text.includes(hint)),
    async copy(words, { workspace, server }) {
      const copies: FolderCopy[] = [];
      let unmatched = words;
      for (const skill of await skillFolders(options)) {
        // A skill that the project holds at this very path is there already, and may be what is being worked on.
        if (isWithin(server.directory, skill) && workspace.hostFolder === server.directory) continue;
        const pattern = folderPattern(skill, options.codexHome);
        if (!unmatched.some((word) => word.search(pattern) !== -1)) continue;
        const folder = await copySkill(skill, server, copied).catch((cause: unknown) => {
          throw new Error(`The skill in ${skill} cannot be copied to the workspace: ${messageOf(cause)}`, { cause });
        });
        copies.push({ pattern, folder });
        unmatched = unmatched.map((word) => word.replaceAll(pattern, ''));
      }
      return copies;
    },
  };
}

/** The enabled skills' folders, innermost first. A SKILL.md that links elsewhere must not give that folder away. */
async function skillFolders({ appServer, anchor, codexHome }: HostFileOptions): Promise<string[]> {
  const { data } = await (await appServer).call('skills/list', { cwds: [anchor] });
  return data
    .flatMap(({ skills }) => skills.filter((skill) => skill.enabled && path.basename(skill.path) === 'SKILL.md'))
    .map((skill) => path.dirname(skill.path))
    .filter((folder) => !isWithin(folder, homeFolder()) && !isWithin(folder, codexHome))
    .sort((first, second) => second.length - first.length);
}

/** The copy is named by its contents, so an edit on the host is seen by the next command. */
async function copySkill(folder: string, server: ExecServer, copies: Set<string>): Promise<string> {
  const files = readSkillFiles(folder);
  const hash = createHash('sha256');
  for (const { name, data } of files) hash.update(`${name}\0${data.length}\0`).update(data);
  const name = path.basename(folder).replaceAll(/[^\w.-]/g, '_');
  const copy = path.posix.join(server.folder, 'skills', hash.digest('hex').slice(0, 12), name);
  if (!copies.has(copy)) await uploadHostFiles(files, copy, server);
  copies.add(copy);
  return copy;
}
