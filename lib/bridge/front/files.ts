import { pathToFileURL } from 'node:url';
import type { ResultOf } from '../../codex/protocol.ts';
import type { Fields } from '../../system/fields.ts';
import type { Handler } from './handler.ts';
import { inWorkspace } from './pins.ts';

type FileMethod =
  `fs/${'readFile' | 'writeFile' | 'createDirectory' | 'getMetadata' | 'readDirectory' | 'remove' | 'copy'}`;

const PATH_FIELDS = ['path', 'sourcePath', 'destinationPath'];
/** The app-server's defaults, which exec-server does not share. */
const DEFAULTS: Record<string, Record<string, boolean> | undefined> = {
  'fs/createDirectory': { recursive: true },
  'fs/remove': { recursive: true, force: true },
  'fs/copy': { recursive: false },
};

/** exec-server has the same `fs/` methods, with URLs for paths. */
export const accessFile: Handler<FileMethod> = async (params, { context: { remote, pins } }, method) => {
  const request: Fields = { ...params };
  for (const [name, value] of Object.entries(DEFAULTS[method] ?? {})) request[name] ??= value;
  for (const name of PATH_FIELDS) {
    if (name in params) request[name] = pathToFileURL(inWorkspace(request[name], pins)).href;
  }
  const { size, ...result } = await (await remote.liveServer()).call(method, request);
  return { ...result, sizeBytes: size } as ResultOf<FileMethod>;
};
