import { existsSync } from 'node:fs';
import path from 'node:path';
import { sortCodexArguments } from '../../codex/arguments.ts';
import { ancestors, hostPath } from '../../system/paths.ts';
import { confinedPath } from '../../workspace/host-paths.ts';
import type { CommandLine } from '../command.ts';

const PROJECT_MARKS = ['.git', '.devcontainer', '.devcontainer.json'];

/**
 * Applies `--cd`. A folder of the host chooses the workspace, unless one is named, and the session then finds the
 * matching folder in it. Any other value is a path in the workspace.
 */
export function withFolder(line: CommandLine): CommandLine {
  const { options, typed, rest } = line;
  const given = options.cd ?? projectAmong(rest);
  if (given === undefined) return line;
  const isNamed = options.workspace !== undefined;
  const isOnHost = given !== '' && (!isNamed || path.isAbsolute(given)) && existsSync(`${hostPath(given)}/`);
  const folder = isOnHost ? confinedPath(hostPath(given)) : given;
  const chosen = isOnHost && !isNamed && { workspace: folder };
  // Codex reads no option after a `--`, and the last --cd counts.
  const end = rest.includes('--') ? rest.indexOf('--') : rest.length;
  const words = rest.toSpliced(end, 0, `--cd=${folder}`);
  return { ...line, options: { ...options, ...chosen }, typed: { ...typed, ...chosen }, rest: words };
}

/** After `--`, a `--cd` such as `src` or `/tmp` is meant for the workspace, though the host may have that folder too. */
function projectAmong(codexWords: string[]): string | undefined {
  const { workdir = '' } = sortCodexArguments(codexWords);
  const isProject = (folder: string): boolean => PROJECT_MARKS.some((mark) => existsSync(path.join(folder, mark)));
  return path.isAbsolute(workdir) && ancestors(workdir).some(isProject) ? workdir : undefined;
}
