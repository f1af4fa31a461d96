import { buffer } from 'node:stream/consumers';
import type { Link } from '../link/link.ts';
import { localLink } from '../link/local-link.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { findOnPath, keepTail, type Outcome, type Process, run, start } from '../system/processes.ts';

// A workspace may have written a repository's configuration and hooks. The user's own configuration is trusted.

type Setting = [key: string, value: string];

const ALWAYS: Setting[] = Object.entries({
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': '',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'log.showSignature': 'false',
  'protocol.ext.allow': 'never',
  'submodule.recurse': 'false',
  'status.submoduleSummary': 'false',
  'diff.ignoreSubmodules': 'dirty',
});

/** The keys that name a program, each with a harmless value that replaces the repository's. */
const PROGRAMS: [keys: RegExp, harmless: string][] = [
  [/^filter\..*\.(clean|smudge|process)$/s, ''],
  [/^filter\..*\.required$/s, 'false'],
  [/^diff\..*\.textconv$/s, 'cat'],
  [/^gpg\.(openpgp\.)?program$/, 'gpg'],
  [/^gpg\.ssh\.program$/, 'ssh-keygen'],
  [/^gpg\.x509\.program$/, 'gpgsm'],
  [/^(diff\.external|(diff|hook|trailer)\..*\.(command|cmd)|core\.alternaterefscommand)$/s, 'true'],
  [
    /^(merge\..*\.driver|gpg\.ssh\.defaultkeycommand|lfs\.(extension|customtransfer)\..*\.(clean|smudge|path))$/s,
    'false',
  ],
  [/^(core\.askpass|credential\.(.*\.)?helper)$/s, ''],
  [/^core\.sshcommand$/, 'ssh'],
];
/** A later value cannot override these keys, so a repository that sets one may reach no remote. */
const TRANSPORT_PROGRAMS = /^(core\.gitproxy|remote\..*\.(uploadpack|receivepack|vcs))$/s;
/** A git hook or alias that started us sets these variables for its own repository. */
const LOCATION = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|NAMESPACE|PREFIX|CONFIG(_PARAMETERS)?)$/;

const startingListings = new Map<string, Promise<Outcome>>();

export interface GitOptions {
  timeoutMs?: number;
  input?: string;
  /** The repository's filters and merge drivers run, for a checkout that the user has asked for. */
  keepsFilters?: boolean;
}

/**
 * Runs git in `folder` without any program that the repository names. A status other than 0 is the caller's to judge.
 * Give `status` and `diff` the option `--ignore-submodules=dirty`: a submodule has a configuration of its own.
 */
export async function tryGit(folder: string, args: string[], options?: GitOptions): Promise<Outcome> {
  return (await gitIn(folder, options))(args);
}

/** Like `tryGit`, for commands that follow each other at once. The configuration is read only once for them. */
export async function gitIn(
  folder: string,
  { timeoutMs = 120_000, input, keepsFilters }: GitOptions = {},
): Promise<(args: string[]) => Promise<Outcome>> {
  const { env, listing } = await guardedEnvironment(['-C', folder], keepsFilters);
  return async (args) =>
    listing.status === 0 ? run(requireGit(), ['-C', folder, ...args], { env, timeoutMs, input }) : listing;
}

/** Like `tryGit`, for output of any size. */
export async function startGit(folder: string, args: string[]): Promise<Process> {
  return start(requireGit(), ['-C', folder, ...args], { env: (await guardedEnvironment(['-C', folder])).env });
}

/** The host as a Link, on which git runs no program that this repository names. */
export async function hostLink(gitDir: string, { keepsFilters }: GitOptions = {}): Promise<Link> {
  return localLink((await guardedEnvironment([`--git-dir=${gitDir}`], keepsFilters)).env);
}

/** `where` has the options that select the repository. If `listing` has failed, so would any other command. */
async function guardedEnvironment(
  where: string[],
  keepsFilters = false,
): Promise<{ env: NodeJS.ProcessEnv; listing: Outcome }> {
  const inherited = Object.fromEntries(Object.entries(caller().env).filter(([name]) => !LOCATION.test(name)));
  const env: NodeJS.ProcessEnv = { ...inherited, GIT_OPTIONAL_LOCKS: '0', GIT_EDITOR: ':', LC_ALL: 'C' };
  const listing = await listConfiguration(requireGit(), where, env);
  const { own, repository } = byOrigin(listing.stdout);
  if (repository.some((key) => TRANSPORT_PROGRAMS.test(key))) env.GIT_ALLOW_PROTOCOL = 'none';
  const replaced = repository.flatMap((key): Setting[] => {
    const harmless = PROGRAMS.find(([keys]) => keys.test(key))?.[1];
    if (harmless === undefined || (keepsFilters && /^(filter|merge)\./.test(key))) return [];
    // The empty value clears a list, such as that of the credential helpers.
    return [[key, harmless], ...own.filter(([ownKey]) => ownKey === key)];
  });
  // Unlike `-c`, these variables can carry a key with `=` in it.
  let count = Number(env.GIT_CONFIG_COUNT ?? 0);
  for (const [key, value] of [...ALWAYS, ...replaced]) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count}`] = value;
    env.GIT_CONFIG_COUNT = String(++count);
  }
  return { env, listing };
}

function requireGit(): string {
  const program = findOnPath('git');
  if (!program) throw new Failure('no-git', 'This needs git, which is not on PATH.', { fix: 'Install git.' });
  return program;
}

/** Like `tryGit`, for a command that must succeed. Gives its output. */
export async function git(folder: string, args: string[], options?: GitOptions): Promise<string> {
  return outputOf(await tryGit(folder, args, options), folder, args);
}

/** Throws unless the command has succeeded. */
export function outputOf({ status, stdout, stderr }: Outcome, folder: string, args: string[]): string {
  if (status === 0) return stdout;
  throw gitFailure(folder, args, stderr || stdout || `status ${status}`);
}

/** Like `git`, for output of any size, with one character for each byte. */
export async function rawGit(folder: string, args: string[]): Promise<string> {
  const running = await startGit(folder, args);
  const said = keepTail(running.stderr);
  const [output, status] = await Promise.all([buffer(running.stdout), running.exited]);
  if (status === 0) return output.toString('latin1');
  throw gitFailure(folder, args, said() || `status ${status}`);
}

function gitFailure(folder: string, [command]: string[], said: string): Failure {
  return new Failure('git-failed', `\`git ${command}\` failed in ${folder}: ${said.trim().slice(-2000)}`, {
    fix: 'Correct the cause, then try again.',
  });
}

/** Commands that start together share one listing. A later one lists again, as the files may change. */
function listConfiguration(program: string, where: string[], env: NodeJS.ProcessEnv): Promise<Outcome> {
  // The user's own configuration depends on the environment, so another caller must not get this listing.
  const key = JSON.stringify([where, env]);
  const listing =
    startingListings.get(key) ?? run(program, [...where, 'config', '--list', '--show-scope', '--null'], { env });
  startingListings.set(key, listing);
  queueMicrotask(() => startingListings.delete(key));
  return listing;
}

function byOrigin(listing: string): { own: Setting[]; repository: string[] } {
  const own: Setting[] = [];
  const repository = new Set<string>();
  for (const [, scope, key = '', value = 'true'] of listing.matchAll(/([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)) {
    if (scope === 'local' || scope === 'worktree') repository.add(key);
    else own.push([key, value]);
  }
  // A key that is not UTF-8 cannot be passed back to git, so it could not be overridden.
  const garbled = [...repository].find((key) => key.includes('\ufffd') && PROGRAMS.some(([keys]) => keys.test(key)));
  if (garbled === undefined) return { own, repository: [...repository] };
  throw new Failure('git-failed', `The repository's git configuration has a key that is not UTF-8: ${garbled}`, {
    fix: 'Read .git/config, and remove that section.',
  });
}
