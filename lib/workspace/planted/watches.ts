import { rmSync } from 'node:fs';
import path from 'node:path';
import { mayBeRunning, thisProcess } from '../../store/owners.ts';
import { listOf, parseObject } from '../../system/fields.ts';
import { listFolder, peek, writeAtomically } from '../../system/files.ts';
import { realPath, statePath } from '../../system/paths.ts';
import { toRaw } from '../../system/raw-path.ts';
import { workspaceStateFolder } from '../memory.ts';
import { liesIn, type Reach } from './reach.ts';

const FORMAT_VERSION = 2;

let count = 0;

/** Lists this run among the live ones, until the function that it gives is called. */
export function announceRun(workspaceKey: string, folders: string[]): () => void {
  const { pid, birth } = thisProcess();
  const file = path.join(workspaceStateFolder(workspaceKey), 'watches', `${pid}-${++count}.json`);
  writeAtomically(file, JSON.stringify({ version: FORMAT_VERSION, birth, folders }));
  return () => rmSync(file, { force: true });
}

/** Forgets the workspace's runs that did not end normally, and says whether there were any. */
export function clearKilledRuns(workspaceKey: string): boolean {
  const killed = runsIn(workspaceStateFolder(workspaceKey)).filter(({ isLive }) => !isLive);
  for (const { file } of killed) rmSync(file, { force: true, recursive: true });
  return killed.length > 0;
}

export function hasKilledRuns(workspaceKey: string): boolean {
  return runsIn(workspaceStateFolder(workspaceKey)).some(({ isLive }) => !isLive);
}

/** Whether a run is attached to any of the folders that a workspace can write. */
export function isWatched({ roots }: Reach): boolean {
  return liveRuns().some(({ folders }) => folders.some((folder) => liesIn(roots, toRaw(realPath(folder)))));
}

/** The runs that are attached now, each with the host's folders that its workspace mounts. */
export function liveRuns(): { pid: number; folders: string[] }[] {
  const runs = listFolder(statePath('workspaces')).flatMap(runsIn);
  return runs.filter(({ isLive }) => isLive).map(({ pid, folders }) => ({ pid, folders }));
}

/** A record that is damaged, or that version 0.1.0 wrote, has no birth, and is judged by the pid in its name. */
function runsIn(stateFolder: string): { file: string; pid: number; folders: string[]; isLive: boolean }[] {
  const files = listFolder(path.join(stateFolder, 'watches')).filter((file) => /\/[1-9]\d*-\d+\.json$/.test(file));
  return files.map((file) => {
    const pid = Number.parseInt(path.basename(file));
    const { birth, folders } = parseObject<{ birth?: string; folders?: unknown }>(peek(file)?.toString()) ?? {};
    const paths = listOf(folders).filter((folder) => typeof folder === 'string');
    return { file, pid, folders: paths, isLive: mayBeRunning({ pid, birth }) };
  });
}
