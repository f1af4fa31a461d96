import { rmSync } from 'node:fs';
import { identityOf, type OwnGit } from '../../git/own-git.ts';
import { routeVariables } from '../../link/route.ts';
import { readRecord, writeRecord } from '../../store/stored.ts';
import { hexDigest } from '../../system/digest.ts';
import { isFields } from '../../system/fields.ts';
import { listJsonFiles } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { statePath } from '../../system/paths.ts';
import type { ExecAs, Workspace, WorkspaceTarget } from '../../workspace/workspace.ts';

const FOLDER = 'exchanged-v1';
/** These choose the user's own git settings, some of which cross to the container. */
const GIT_VARIABLES = ['GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'GIT_CONFIG_NOSYSTEM', 'GIT_EXEC_PATH'];

const FORMAT = {
  version: 1,
  isWhole: ({ container, ownGit, variables }: Partial<Record<keyof ExchangedContainer, unknown>>): boolean =>
    [container, ownGit, variables].every(isFields),
};

/** A container whose git the service keeps exchanged, as the command that opened it last saw it. */
export interface ExchangedContainer {
  /** The workspace's key and name. */
  key: string;
  name: string;
  container: ExecAs & { id: string };
  ownGit: OwnGit;
  /** Tells the git directory that the container mounts from a later one at the same path. */
  identity: string;
  /** These lead to its engine, and hold no secret. */
  variables: Record<string, string>;
}

/** Call it as the workspace's opener. Gives the record's file, unless there is nothing to record or the disk is full. */
export function recordContainer(
  { key, name }: WorkspaceTarget,
  { containerId, execAs, ownGit }: Workspace,
): string | undefined {
  if (!containerId || !execAs || !ownGit) return undefined;
  const container = { ...execAs, id: containerId };
  const file = statePath(FOLDER, `${hexDigest(`${container.engine} ${container.id}`, 16)}.json`);
  const record = {
    key,
    name,
    container,
    ownGit,
    identity: identityOf(ownGit.folder),
    variables: routeVariables(GIT_VARIABLES),
  };
  return ifPossible(() => {
    writeRecord(file, FORMAT, record);
    return file;
  });
}

export function recordFiles(): string[] {
  return listJsonFiles(statePath(FOLDER));
}

/** A record of a newer format is left to the version that wrote it. */
export function readContainer(file: string): ExchangedContainer | undefined {
  const record = ifPossible(() => readRecord<ExchangedContainer>(file, FORMAT));
  return record === 'damaged' ? forgetContainer(file) : record;
}

export function forgetContainer(file: string): undefined {
  ifPossible(() => rmSync(file));
}
