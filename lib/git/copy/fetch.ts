import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { warn } from '../../system/dialog.ts';
import { Failure, hasCode, messageOf } from '../../system/errors.ts';
import { quote } from '../../system/quote.ts';
import { toRaw } from '../../system/raw-path.ts';
import { type Allowance, sendLfsObjects, sendReachable, type SideState } from '../exchange/objects.ts';
import { Side } from '../exchange/side.ts';
import { linkObjects } from '../object-files.ts';
import { type Found, readFiles, readParents, tooLarge, tooMany, WORK_LIMITS } from './files.ts';
import type { HostRepository } from './repositories.ts';
import type { Position } from './source.ts';

const FULL_DISK = /no space left|quota exceeded|out of diskspace/i;
/** Failures of the host's git, which a repair of the copy's repository would not cure. */
const HOST_FAULT = /^Git failed in the host: .*(Permission denied|insufficient permission|Read-only file system)/s;

/** One repository of a copy, and its counterpart on the host. */
interface Fetch {
  id: string;
  host: HostRepository;
  copy: SideState;
  allowance: Allowance;
  saved: Position;
  /** More commits that the host has. */
  haves: string[];
}

/** Gives the host the commits and files of one repository of a copy. `repair` makes that one's git anew. */
export async function fetchWork(
  fetch: Fetch,
  entries: string,
  repair: (position: Position) => Promise<void>,
): Promise<Found> {
  const { host, copy, saved } = fetch;
  const fetchFiles = async (modulesFrom?: string): Promise<Found> => {
    const found = await readFiles(copy, entries, modulesFrom);
    await receive(fetch, [...found.parents, found.tree]);
    return found;
  };
  const rescueCommits = async (): Promise<Position> => {
    const [head] = await readParents(copy);
    await receive(fetch, [head]);
    return head === saved.head ? saved : { head, work: head };
  };
  const recover = async (error: unknown): Promise<Found> => {
    requireDamage(error);
    const position = await rescueCommits().catch((other: unknown) => (requireDamage(other), saved));
    const hasBadModules = /gitmodules[A-Z]/.test(messageOf(error));
    const kept = hasBadModules ? 'Its files are kept, but for its changes to .gitmodules.' : 'Its files are kept.';
    warn(`The task's git was damaged, and is made anew. ${kept} ${messageOf(error)}`);
    await repair(position);
    return fetchFiles(hasBadModules ? position.work : undefined);
  };

  if (host.way.length > 0) await requireFiles(copy);
  return fetchFiles()
    .catch(recover)
    .catch((cause: unknown) => {
      if (!FULL_DISK.test(messageOf(cause))) throw cause;
      throw new Failure('disk-full', `The work is not saved, since a disk is full. ${messageOf(cause)}`, {
        fix: 'Free some space, and have the task go on.',
        cause,
      });
    });
}

/** Objects wait in a folder of their own until all checks have passed, as they do in a push to a server. */
async function receive({ id, host, copy, allowance, saved, haves }: Fetch, wants: string[]): Promise<void> {
  // The copy lacks the commits that the host made for its saved work, but it has their trees.
  const trees = (await host.side.git(['rev-parse', `${saved.head}^{tree}`, `${saved.work}^{tree}`])).split('\n');
  const present = [saved.head, saved.work, ...haves, ...trees];
  if (wants.every((want) => present.includes(want))) return;

  const { shell, location } = host.side;
  // If we are killed, the next save or `git gc` removes the folder by this name.
  const objects = path.join(location.common, 'objects', `tmp_objdir-task-${id}`);
  const alternates = path.join(objects, 'info/alternates');
  const side = new Side(shell, { ...location, objects });
  rmSync(objects, { recursive: true, force: true });
  try {
    for (const name of ['info', 'pack']) mkdirSync(path.join(objects, name), { recursive: true });
    writeFileSync(alternates, '..\n');
    await sendReachable({ from: copy, to: { ...host, side }, isChecked: true, allowance }, wants, present);
    const counting = ['count_changes', saved.work, wants.at(-1) ?? '', String(WORK_LIMITS.files + 1)];
    if (Number(await side.run([counting])) > WORK_LIMITS.files) throw tooMany();

    // Without this file, git sees only the new objects.
    rmSync(alternates);
    const weighed = await side.run([['weigh_objects']]);
    const pointers = [...weighed.matchAll(/^oid sha256:([\da-f]{64})\nsize (\d+)$/gm)];
    const bytes = pointers.reduce((sum, [, , size]) => sum + Number(size), Number.parseInt(weighed));
    if (bytes > WORK_LIMITS.bytes) throw tooLarge();
    const largeFiles = new Set(pointers.map(([, digest = '']) => digest));
    if (largeFiles.size > 0) await sendLfsObjects({ from: copy, to: host, allowance }, largeFiles);
    linkObjects(objects, path.dirname(objects));
  } finally {
    rmSync(objects, { recursive: true, force: true });
  }
}

function requireDamage(error: unknown): void {
  const message = messageOf(error);
  if (!hasCode(error, 'git-failed') || FULL_DISK.test(message) || HOST_FAULT.test(message)) throw error;
}

async function requireFiles({ side }: SideState): Promise<void> {
  const folder = quote(toRaw(side.location.workTree ?? ''));
  if (await side.shell.run(`[ -L ${folder} ] || ls -A ${folder}/ || :`)) return;
  throw new Failure('not-found', 'The task has removed this submodule.', { fix: 'Go on without it.' });
}
