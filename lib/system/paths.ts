import { realpathSync } from 'node:fs';
import { userInfo } from 'node:os';
import path from 'node:path';
import { caller } from './caller.ts';
import { ifPossible } from './if-possible.ts';

/** An absolute path inside a workspace. It has its own type, so that a host path cannot be passed by mistake. */
export type WorkspacePath = string & { readonly side: 'workspace' };

export function workspacePath(...segments: string[]): WorkspacePath {
  return path.posix.resolve('/', ...segments) as WorkspacePath;
}

/** An absolute path on the host. A relative one counts from the caller's folder. */
export function hostPath(...segments: string[]): string {
  const isAbsolute = segments.some((segment) => path.isAbsolute(segment));
  return path.posix.resolve(isAbsolute ? '/' : caller().cwd(), ...segments);
}

export function homeFolder(env = caller().env): string {
  return env.HOME || userInfo().homedir;
}

export function temporaryFolder(): string {
  const { TMPDIR, TMP, TEMP } = caller().env;
  return hostPath(TMPDIR || TMP || TEMP || '/tmp');
}

const XDG_DEFAULTS = { CONFIG: '.config', STATE: '.local/state', CACHE: '.cache', DATA: '.local/share' };

export function xdgFolder(kind: keyof typeof XDG_DEFAULTS, env = caller().env): string {
  const configured = env[`XDG_${kind}_HOME`];
  // The XDG specification says to ignore a relative value.
  return configured && path.isAbsolute(configured) ? configured : path.join(homeFolder(env), XDG_DEFAULTS[kind]);
}

export const configPath = (...names: string[]): string => path.join(xdgFolder('CONFIG'), 'codex-devpod', ...names);
export const statePath = (...names: string[]): string => path.join(xdgFolder('STATE'), 'codex-devpod', ...names);
export const cachePath = (...names: string[]): string => path.join(xdgFolder('CACHE'), 'codex-devpod', ...names);

/** Whether `child` is `parent` or lies below it, by name alone. */
export function isWithin(parent: string, child: string): boolean {
  const relative = path.relative(parent, child);
  return relative !== '..' && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative);
}

/** Resolves symbolic links as far as the path exists. `..` is left to the system, which follows links first. */
export function realPath(given: string): string {
  const file = path.isAbsolute(given) ? given : `${caller().cwd()}/${given}`;
  const [real, parent] = [ifPossible(() => realpathSync.native(file)), path.dirname(file)];
  return real ?? (parent === file ? file : path.join(realPath(parent), path.basename(file)));
}

/** Expands a leading `~/`, which no shell does for a path in a configuration file. */
export function withHome(file: string): string {
  return file.replace(/^~(?=\/|$)/, () => homeFolder());
}

/** The folder itself, then each one above it. */
export function ancestors(folder: string): string[] {
  const parent = path.dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestors(parent)];
}
