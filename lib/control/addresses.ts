import { readlinkSync, statSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { crc32 } from 'node:zlib';
import type { ProcessRecord } from '../store/owners.ts';
import { caller } from '../system/caller.ts';
import { parseObject } from '../system/fields.ts';
import { listJsonFiles, peek } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { statePath } from '../system/paths.ts';
import { inheritedTraits } from '../system/process-traits.ts';

/** Node reads these once, at its start, so they cannot differ among the callers of one process. */
export const PROCESS_VARIABLES = [
  'NODE_OPTIONS',
  'NODE_PATH',
  'NODE_EXTRA_CA_CERTS',
  'NODE_TLS_REJECT_UNAUTHORIZED',
  'TZ',
];

/** How to reach a running service. Only the user can read it. */
export interface ServiceAddress extends ProcessRecord {
  socket: string;
  token: string;
  version: string;
  startedAt: number;
}

/** The folder's name carries the version of its format. */
export function servicePath(...names: string[]): string {
  return statePath('service-v1', ...names);
}

/** No two processes have the same id at the same time. */
export function newServiceName(): string {
  return `${process.pid.toString(36)}${(Date.now() % 2 ** 30).toString(36)}`;
}

export function addressFile(name: string): string {
  return servicePath(`${name}.json`);
}

export function readAddress(file: string): ServiceAddress | undefined {
  return parseObject<ServiceAddress>(peek(file)?.toString());
}

/** Includes those of services that were killed. */
export function allAddressFiles(): string[] {
  return listJsonFiles(servicePath());
}

/** Holds the addresses of the commands that run a session themselves, which answer only about their ports. */
export function commandsPath(...names: string[]): string {
  return statePath('commands-v1', ...names);
}

export function commandAddressFiles(): string[] {
  return listJsonFiles(commandsPath());
}

/** Tells this build of the program from every other. Undefined once an update has removed it. */
export function buildStamp(): string | undefined {
  const bundle = path.join(path.dirname(fileURLToPath(import.meta.url)), 'program.js');
  const stats = statSync(bundle, { throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.mtimeMs}`;
}

/**
 * The link to the address of the service that takes this process's new commands. Its name covers all that a service
 * cannot take from each caller. So after an update, or `newgrp docker`, a command starts a service that is like itself.
 */
export function frontLink(): string {
  const variables = PROCESS_VARIABLES.map((name) => caller().env[name] || null);
  return servicePath(`front-${crc32(JSON.stringify([buildStamp(), variables, inheritedTraits()]))}`);
}

export function linkedFile(link: string): string | undefined {
  return ifPossible(() => path.join(path.dirname(link), readlinkSync(link)));
}
