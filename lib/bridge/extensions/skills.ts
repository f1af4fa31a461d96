import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { messageOf } from '../../system/errors.ts';
import { isWithin } from '../../system/paths.ts';
import type { AppServer } from '../host/app-server.ts';
import { runRemote } from '../remote/command.ts';
import type { OpenDetour } from '../remote/detour.ts';
import type { ExecServer } from '../remote/exec-server.ts';
import type { Remote } from '../remote/remote.ts';
import { errorReply, type Fields } from '../rpc.ts';
import { readSkillFiles, type SkillFile } from './skill-files.ts';

export interface SkillOptions {
  appServer: Promise<AppServer>;
  remote: Promise<Remote>;
  anchor: string;
  codexHome: string;
}

/**
 * The model is told where the user's skills are on the host. When a command names one, that skill is copied into the
 * session's folder in the workspace, and the command is given the copy's path.
 */
export function skillDetour(options: SkillOptions): OpenDetour {
  const hints = ['skills', homedir(), options.codexHome];
  return ({ toCodex, toWorkspace }) => {
    const copies = new Set<string>();
    return {
      take(request) {
        const { id, method, params = {} } = request;
        if (method !== 'process/start') return false;
        const text = JSON.stringify([params.argv, params.cwd]);
        if (!hints.some((hint) => text.includes(hint))) return false;
        redirect(params, options, copies).then(
          () => toWorkspace(request),
          (error: unknown) => toCodex(errorReply(id, error)),
        );
        return true;
      },
    };
  };
}

async function redirect(params: Fields, options: SkillOptions, copies: Set<string>): Promise<void> {
  const { workspace, server } = await options.remote;
  if (workspace.runtime === 'local') return;
  for (const folder of await skillFolders(options)) {
    // A skill that the project holds at this very path is there already, and may be what is being worked on.
    if (isWithin(server.directory, folder) && workspace.hostFolder === server.directory) continue;
    const pattern = spellings(folder, options.codexHome);
    const argv = params.argv as string[];
    const cwd = fileURLToPath(String(params.cwd));
    if (![cwd, ...argv].some((word) => word.search(pattern) !== -1)) continue;
    const copy = await copySkill(folder, server, copies).catch((cause: unknown) => {
      throw new Error(`The skill in ${folder} cannot be copied to the workspace: ${messageOf(cause)}`, { cause });
    });
    params.argv = argv.map((word) => word.replaceAll(pattern, () => copy));
    params.cwd = pathToFileURL(cwd.replaceAll(pattern, () => copy)).href;
  }
}

/** Of the enabled skills, innermost first. A SKILL.md that links to a file elsewhere must not give that folder away. */
async function skillFolders({ appServer, anchor, codexHome }: SkillOptions): Promise<string[]> {
  type Listing = { data: { skills: { path: string; enabled: boolean }[] }[] };
  const { data } = await (await appServer).call<Listing>('skills/list', { cwds: [anchor] });
  return data
    .flatMap(({ skills }) => skills.filter((skill) => skill.enabled && path.basename(skill.path) === 'SKILL.md'))
    .map((skill) => path.dirname(skill.path))
    .filter((folder) => !isWithin(folder, homedir()) && !isWithin(folder, codexHome))
    .sort((first, second) => second.length - first.length);
}

/** The ways in which commands, and skills' own instructions, name a folder. */
function spellings(folder: string, codexHome: string): RegExp {
  const from = (base: string, names: string[]): string[] =>
    isWithin(base, folder) ? names.map((name) => `${name}/${path.relative(base, folder)}`) : [];
  const forms = [
    folder,
    folder.replaceAll(' ', '\\ '),
    ...from(homedir(), ['~', '$HOME', '${HOME}']),
    ...from(codexHome, ['$CODEX_HOME', '${CODEX_HOME}', '${CODEX_HOME:-$HOME/.codex}']),
  ];
  const escaped = forms.map((form) => form.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return new RegExp(`(?<![\\w./-])(?:${escaped.join('|')})(?![\\w.-])`, 'g');
}

/** The copy is named by its contents, so an edit on the host is seen by the next command. */
async function copySkill(folder: string, server: ExecServer, copies: Set<string>): Promise<string> {
  const files = readSkillFiles(folder);
  const hash = createHash('sha256');
  for (const { name, data } of files) hash.update(`${name}\0${data.length}\0`).update(data);
  const name = path.basename(folder).replaceAll(/[^\w.-]/g, '_');
  const copy = path.posix.join(server.folder, 'skills', hash.digest('hex').slice(0, 12), name);
  if (!copies.has(copy)) await upload(files, copy, server);
  copies.add(copy);
  return copy;
}

async function upload(files: SkillFile[], copy: string, server: ExecServer): Promise<void> {
  const url = (name: string): string => pathToFileURL(path.posix.join(copy, name)).href;
  const folders = [...new Set(files.map(({ name }) => path.dirname(name)))];
  await Promise.all(folders.map((name) => server.call('fs/createDirectory', { path: url(name), recursive: true })));
  await Promise.all(
    files.map(({ name, data }) =>
      server.call('fs/writeFile', { path: url(name), dataBase64: data.toString('base64') }),
    ),
  );
  const programs = files.filter((file) => file.isExecutable).map(({ name }) => path.posix.join(copy, name));
  if (programs.length > 0) await runRemote(server, { argv: ['chmod', '+x', ...programs], onOutput: () => undefined });
}
