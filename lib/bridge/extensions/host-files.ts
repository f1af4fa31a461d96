import { fileURLToPath, pathToFileURL } from 'node:url';
import path from 'node:path';
import { errorReply } from '../../codex/rpc.ts';
import { escapePattern } from '../../system/escape-pattern.ts';
import { type Fields, listOf } from '../../system/fields.ts';
import { homeFolder, isWithin } from '../../system/paths.ts';
import type { AppServer } from '../host/app-server.ts';
import { runRemote } from '../remote/command.ts';
import type { OpenDetour } from '../remote/detour.ts';
import type { ExecServer } from '../remote/exec-server.ts';
import type { Remote } from '../remote/remote.ts';

export interface HostFileOptions {
  appServer: Promise<AppServer>;
  remote: Promise<Remote>;
  anchor: string;
  /** The user's Codex home, and the app-server's, which may be a view of it. */
  codexHome: string;
  appServerHome: string;
}

export interface HostFile {
  /** Relative to the folder that is copied. */
  name: string;
  data: Buffer;
  isExecutable: boolean;
}

/** A folder on the host as requests spell it, and its copy in the workspace. */
export interface FolderCopy {
  pattern: RegExp;
  folder: string;
}

/** A kind of file that the model is told about by its path on the host. */
export interface HostFileSource {
  /** A cheap test, which keeps most requests from waiting. */
  mayBeNamed(method: string, text: string): boolean;
  /** Copies what these words name into the exec-server's private folder. */
  copy(words: string[], remote: Remote): Promise<FolderCopy[]>;
}

/** A source's file that a request names is copied to the workspace, and the request gets the copy's path. */
export function hostFileDetour(sources: HostFileSource[], remote: Promise<Remote>): OpenDetour {
  return ({ toCodex, toWorkspace }) => ({
    take(request) {
      const { id, method = '', params = {} } = request;
      const text = JSON.stringify([params.argv, params.cwd, params.path]);
      const named = sources.filter((source) => source.mayBeNamed(method, text));
      if (named.length === 0) return false;
      redirect(params, named, remote).then(
        () => toWorkspace(request),
        (error: unknown) => toCodex(errorReply(id, error)),
      );
      return true;
    },
  });
}

async function redirect(params: Fields, sources: HostFileSource[], opening: Promise<Remote>): Promise<void> {
  const remote = await opening;
  if (remote.workspace.abilities.isHost) return;
  const urlFields = ['cwd', 'path'].filter((name) => typeof params[name] === 'string');
  const pathIn = (name: string): string => fileURLToPath(String(params[name]));
  const words = [...listOf<string>(params.argv), ...urlFields.map(pathIn)];
  const copies = await Promise.all(sources.map((source) => source.copy(words, remote)));
  for (const { pattern, folder } of copies.flat()) {
    const moved = (word: string): string => word.replaceAll(pattern, () => folder);
    if (params.argv) params.argv = listOf<string>(params.argv).map(moved);
    for (const name of urlFields) params[name] = pathToFileURL(moved(pathIn(name))).href;
  }
}

/** Matches each way in which commands, and skills' own instructions, name a folder. */
export function folderPattern(folder: string, codexHome: string): RegExp {
  const from = (base: string, names: string[]): string[] =>
    isWithin(base, folder) ? names.map((name) => `${name}/${path.relative(base, folder)}`) : [];
  const forms = [
    folder,
    folder.replaceAll(' ', '\\ '),
    ...from(homeFolder(), ['~', '$HOME', '${HOME}']),
    ...from(codexHome, ['$CODEX_HOME', '${CODEX_HOME}', '${CODEX_HOME:-$HOME/.codex}']),
  ];
  const escaped = forms.map(escapePattern);
  return new RegExp(`(?<![\\w./-])(?:${escaped.join('|')})(?![\\w.-])`, 'g');
}

export async function uploadHostFiles(files: HostFile[], copy: string, server: ExecServer): Promise<void> {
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
