import { readlinkSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import attachScript from '../../../remote-scripts/attach.sh';
import endScript from '../../../remote-scripts/end-session.sh';
import type { Link } from '../../link/link.ts';
import { runReporting } from '../../link/reports.ts';
import { routeVariables } from '../../link/route.ts';
import { isAlive, thisOwner } from '../../store/owners.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { isFields } from '../../system/fields.ts';
import { listJsonFiles } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { statePath } from '../../system/paths.ts';
import type { WorkspaceRequest, WorkspaceTarget } from '../../workspace/workspace.ts';

// A workspace cannot tell a closed link from a host process that has died. So the host keeps a record of each
// exec-server until it has been told to stop. One whose owner is gone is a stray, and whoever reaches it next ends it.

const FOLDER = 'exec-servers-v1';
/** Behind a silent link, a workspace ends a stray by itself after 16 hours at most. */
const FORGET_AFTER_MS = 24 * 3_600_000;

const FORMAT = {
  version: 1,
  isWhole: ({ request, variables, handles }: Partial<Record<keyof ServerRecord, unknown>>): boolean =>
    [request, variables, handles].every(isFields),
};

interface ServerRecord {
  /** A state folder may be shared with other machines, whose processes look dead from here. */
  machine: string;
  owner: string;
  workspace: string;
  request: WorkspaceRequest;
  /** With these, another process finds the workspace. */
  variables: Record<string, string>;
  handles: Record<string, string>;
  /** For how long the service is to keep trying to reach a stray. */
  pursuitMs: number;
  strayedAt?: number;
}

export interface Stray extends ServerRecord {
  file: string;
  strayedAt: number;
}

/** The record of one exec-server of this process. A full disk costs only the record. */
export class Ownership {
  readonly #file: string;
  #record: ServerRecord | undefined;

  constructor({ key, request }: WorkspaceTarget, { tag, handles }: { tag: string; handles: Record<string, string> }) {
    const pursuitMs = Number(handles.grace_seconds) * 1000;
    const variables = routeVariables(['SSH_AUTH_SOCK']);
    this.#file = statePath(FOLDER, `${tag}.json`);
    this.#record = { machine: machine(), owner: thisOwner(), workspace: key, request, variables, handles, pursuitMs };
    save(this.#file, this.#record);
  }

  /** Call it once the exec-server has confirmed that it will stop. */
  release(): void {
    this.#record = undefined;
    forget(this.#file);
  }

  /** Makes the exec-server a stray. An idle one runs nothing and has no secret, so the service does not go after it. */
  abandon({ isIdle }: { isIdle: boolean }): void {
    if (this.#record) save(this.#file, { ...this.#record, strayedAt: Date.now(), ...(isIdle && { pursuitMs: 0 }) });
    this.#record = undefined;
  }
}

/** The strays that this machine's processes have left. */
export function findStrays(isWanted: (record: ServerRecord) => boolean = () => true): Stray[] {
  const files = listJsonFiles(statePath(FOLDER));
  return files.flatMap((file) => {
    const record = ifPossible(() => readRecord<ServerRecord>(file, FORMAT));
    if (record === 'damaged') forget(file);
    if (!record || record === 'damaged' || record.machine !== machine()) return [];
    if (Date.now() - (record.strayedAt ?? Infinity) > FORGET_AFTER_MS) return forget(file) ?? [];
    if (!isWanted(record)) return [];
    if (record.strayedAt === undefined) {
      if (record.owner === thisOwner() || isAlive(record.owner)) return [];
      save(file, Object.assign(record, { strayedAt: Date.now() }));
    }
    return { ...record, file } as Stray;
  });
}

/** Ends the strays of a workspace that is open. One that cannot be ended now keeps its record. */
export async function endStrays({ key, request }: Pick<WorkspaceTarget, 'key' | 'request'>, link: Link): Promise<void> {
  // Only their own user can see and signal them.
  for (const stray of findStrays((record) => record.workspace === key && record.request.user === request.user)) {
    const { reports } = await runReporting(link, { text: `${attachScript}\n${endScript}`, variables: stray.handles });
    if ('ended' in reports) forget(stray.file);
  }
}

function forget(file: string): undefined {
  ifPossible(() => rmSync(file));
}

function save(file: string, record: ServerRecord): void {
  ifPossible(() => writeRecord(file, FORMAT, record));
}

/** Process ids mean something only within one namespace of one machine. */
function machine(): string {
  return `${hostname()} ${ifPossible(() => readlinkSync('/proc/self/ns/pid')) ?? ''}`;
}
