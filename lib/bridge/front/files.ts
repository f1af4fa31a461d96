import { pathToFileURL } from 'node:url';
import type { Handler } from './connection.ts';
import { inWorkspace } from './pins.ts';

const PATH_FIELDS = ['path', 'sourcePath', 'destinationPath'];
/** What the app-server assumes, and exec-server does not. */
const DEFAULTS: Record<string, Record<string, boolean> | undefined> = {
  'fs/createDirectory': { recursive: true },
  'fs/remove': { recursive: true, force: true },
  'fs/copy': { recursive: false },
};

/** exec-server has the same `fs/` methods, with URLs for paths. */
export const accessFile: Handler = async (params, { remote, pins }, method) => {
  const request = { ...params };
  for (const [name, value] of Object.entries(DEFAULTS[method] ?? {})) request[name] ??= value;
  for (const name of PATH_FIELDS) {
    if (name in params) request[name] = pathToFileURL(inWorkspace(params[name], pins)).href;
  }
  const { size, ...result } = await (await remote.liveServer()).call(method, request);
  return { ...result, sizeBytes: size };
};
