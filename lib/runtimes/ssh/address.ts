import type { SshDestination } from '../../link/ssh-destination.ts';
import { type Failure, usageFailure } from '../../system/errors.ts';
import { ifPossible } from '../../system/if-possible.ts';

export interface SshAddress extends SshDestination {
  /** Absolute, or `~/…` below the user's home. Undefined: the home itself. */
  directory?: string;
}

const ADDRESS =
  /^ssh:\/\/(?:(?<user>[^/]*)@)?(?:\[(?<ipv6>[^/\]]*)\]|(?<name>[^/:]*))(?::(?<port>[^/:]*))?(?<path>\/.*)?$/is;

// A ProxyCommand puts the host and the user into a shell line unquoted, where a leading `-` would make an option.
const HOST = /^[\p{L}\p{N}_:][\p{L}\p{N}_.:%+-]*$/u;
const USER = /^[\p{L}\p{N}_][\p{L}\p{N}_.@+\\-]*$/u;

/** Reads `ssh://[user@]host[:port][/dir]` as people type it: `URL` would take a `#` or `?` out of the folder's name. */
export function parseSshAddress(text: string, userOption?: string): SshAddress {
  const parts = ADDRESS.exec(text)?.groups;
  if (!parts) throw badAddress('The ssh:// address cannot be read. An IPv6 address goes in square brackets.');
  if (parts.user?.includes(':')) throw badAddress('An ssh:// address cannot hold a password.');

  const host = decode(parts.ipv6 ?? parts.name ?? '');
  if (!HOST.test(host)) throw badAddress(`"${host}" is not a host name.`);

  const user = parts.user === undefined ? userOption : decode(parts.user);
  if (user !== undefined && !USER.test(user)) throw badAddress(`"${user}" is not a user name.`);
  if (userOption !== undefined && user !== userOption) {
    throw usageFailure(`The address names the user ${user}, and --user names ${userOption}.`, 'Leave one of them out.');
  }
  return { host, user, port: parsePort(parts.port), directory: parseDirectory(parts.path) };
}

function parsePort(text: string | undefined): number | undefined {
  if (!text) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 65_535) return Number(text);
  throw badAddress(`"${text}" is not a port number.`);
}

function parseDirectory(text: string | undefined): string | undefined {
  if (text === undefined || /^\/~\/*$/.test(text)) return undefined;
  const directory = decode(text)
    .replaceAll(/\/+/g, '/')
    .replace(/(?<=.)\/$/s, '');
  if (directory.includes('\0')) throw badAddress("A folder's name cannot hold %00.");
  return text.startsWith('/~/') ? directory.slice(1) : directory;
}

/** A `%` that starts no escape, as in `100%`, stands for itself. */
function decode(text: string): string {
  return text.replaceAll(/(?:%[\da-f]{2})+/gi, (escapes) => ifPossible(() => decodeURIComponent(escapes)) ?? escapes);
}

function badAddress(problem: string): Failure {
  return usageFailure(problem, 'Write it as ssh://[user@]host[:port][/dir], with /~/dir for a folder in the home.');
}
