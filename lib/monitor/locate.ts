import { rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { type Link, runScript } from '../link/link.ts';
import { runReporting } from '../link/reports.ts';
import { Failure } from '../system/errors.ts';
import { draftName } from '../system/no-links.ts';
import { type WorkspacePath, workspacePath } from '../system/paths.ts';
import { quoteCommand } from '../system/quote.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Finds a host folder in the workspace with a probe file, since a mount can be anywhere and a copy looks the same. */
export async function locateFolder(folder: string, workspace: Workspace, name: string): Promise<WorkspacePath> {
  if (workspace.abilities.isHost) return workspacePath(folder);
  const parts = folder.split('/');
  const tails = [...parts.keys(), parts.length].map((index) => parts.slice(index).join('/') || '.');
  const bases = [...(workspace.directory ? [workspace.directory] : []), ...(await mountPoints(workspace.link)), '/'];
  const candidates = [...new Set(bases.flatMap((base) => tails.map((tail) => workspacePath(base, `./${tail}`))))];

  const probe = draftName();
  let test = `[ -e "$1/${probe}" ]`;
  try {
    writeFileSync(path.join(folder, probe), '', { flag: 'wx' });
  } catch {
    const { ino, mtimeMs } = statSync(folder);
    test = `[ -d "$1" ] && [ "$(stat -c '%i %Y' "$1")" = '${ino} ${Math.floor(mtimeMs / 1000)}' ]`;
  }
  try {
    const text = `set -- ${quoteCommand(candidates)}
      while [ $# -gt 0 ]; do if ${test}; then report left $#; break; fi; shift; done`;
    const { left } = (await runReporting(workspace.link, { text })).reports;
    const found = candidates[candidates.length - Number(left)];
    if (found) return found;
  } finally {
    rmSync(path.join(folder, probe), { force: true });
  }
  throw new Failure('unseen-folder', `The workspace ${name} cannot see ${folder}, so Codex could not open its files.`, {
    fix: 'Watch a folder that is mounted there, name its workspace with -w, or add it to "mounts" in devcontainer.json.',
  });
}

async function mountPoints(link: Link): Promise<string[]> {
  const { stdout } = await runScript(link, { text: 'cat /proc/self/mounts' });
  const unescape = (_: string, octal: string): string => String.fromCharCode(Number.parseInt(octal, 8));
  return stdout
    .split('\n')
    .map((line) => line.split(' ')[1]?.replaceAll(/\\([0-7]{3})/g, unescape) ?? '')
    .filter((point) => /^\/(?!(proc|sys|dev)(\/|$))/.test(point));
}
