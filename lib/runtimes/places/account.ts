import path from 'node:path';
import { closingOnFailure, type Link, runScript } from '../../link/link.ts';
import { sshLink } from '../../link/ssh-link.ts';
import { Failure } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import { REMOTE_ACCOUNT } from '../../workspace/abilities.ts';
import type { Place } from '../../workspace/copy.ts';
import { parseSshAddress } from '../ssh/address.ts';
import {
  completeCopy,
  type CopyJob,
  fillCopy,
  type Machine,
  machineName,
  notRunning,
  projectIn,
  readyCopy,
  storeName,
} from './machine.ts';

const LIMIT_MS = 10 * 60_000;
/** Some tools, such as Go, leave their folders read-only. */
const REMOVE = 'remove() { [ ! -e "$1" ] || { chmod -R u+rwX "$1"; rm -rf "$1"; }; }';

/** A folder in an account on a host that has no container engine. */
export function accountMachine(job: CopyJob, place: Place & { kind: 'account' }): Machine {
  const own = path.posix.join(place.folder, machineName(job));
  const top = path.posix.join(own, path.basename(job.source.checkout.top));
  const store = path.posix.join(place.folder, storeName(job));
  const connect = (): Promise<Link> => sshLink(parseSshAddress(place.address, job.request.user));

  async function run(link: Link, text: string): Promise<string> {
    const { status, stdout, stderr } = await runScript(link, { text, variables: { own, top, store } }, LIMIT_MS);
    if (status === 0) return stdout;
    throw new Failure('workspace-command', `Cannot change ${own} on ${place.name}: ${stderr.trim()}`, {
      fix: 'Check that the account may write there, and that the disk has room.',
    });
  }

  return {
    abilities: REMOTE_ACCOUNT,
    async open({ mayStart }) {
      const link = await connect();
      const copy = { top, store: { folder: store, writer: link, id: place.address } };
      await closingOnFailure(link, async () => {
        const isReady = readyCopy(job) && (await run(link, '[ ! -d "$top" ] || echo present')).includes('present');
        if (!isReady && !mayStart) throw notRunning(job);
        if (!isReady) {
          await run(link, `${REMOVE}; remove "$own" && umask 077 && mkdir -p "$top" "$store"`);
          await fillCopy(job, { ...copy, link });
          await completeCopy(job, { ...copy, link }, { machineId: own, top, directory: projectIn(job, top) });
        }
      });
      const directory = workspacePath(projectIn(job, top), job.request.workdir ?? '.');
      return { link, copy, directory, environment: {}, environmentProbe: 'loginInteractiveShell' };
    },
    // There is nothing to stop, since the task's processes end with its session.
    stop: () => Promise.resolve(),
    async remove({ withStore }) {
      const link = await connect();
      await run(link, `${REMOVE}; remove "$own" ${withStore ? '&& remove "$store"' : ''}`).finally(() => link.close());
    },
  };
}
