import { addGitSettings } from '../access/git.ts';
import { githubLogin } from '../access/tokens.ts';
import { tryGit } from '../git/run.ts';
import { parseCredential, ruleFor } from '../settings/host-rules.ts';
import type { Settings } from '../settings/table.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import type { Credential } from './grant.ts';
import { peerOf } from './registries.ts';

/** A shorter value could not be told from ordinary text in a reply. */
const SHORTEST_SECRET = 8;
/** What the workspace's programs get in place of a token, since `gh` does nothing without one. */
const PLACEHOLDER = 'added-by-the-gate';

/** A credential that stays on the host, and what the workspace needs in order to use it. */
export interface HeldCredential {
  credential: Credential;
  /** For the note at start-up. */
  description: string;
  environment?: Record<string, string>;
  setUp?: string;
}

export function findCredentials(settings: Settings, folder: string): Promise<HeldCredential[]> {
  const names = [...new Set(settings.credential?.map((name) => name.trim()))];
  return Promise.all(
    names.map(async (name) =>
      name.toLowerCase() === 'github' ? github(folder, settings['allow-push']) : variable(name),
    ),
  );
}

function variable(name: string): HeldCredential {
  const { variable = '', host = '', port = 443, header } = parseCredential(name) ?? {};
  const secret = caller().env[variable]?.trim();
  if (!secret) throw missing(name, `${variable} is not set on the host`, 'Export it');
  if (secret.length < SHORTEST_SECRET || /[^ -~]/.test(secret))
    throw missing(name, `${variable} is not ${SHORTEST_SECRET} or more printable characters`, 'Correct it');
  return {
    credential: { name, peers: [{ host, port }], secret, header },
    description: `${variable} for ${ruleFor({ host, port })}`,
    environment: { [variable]: PLACEHOLDER },
  };
}

async function github(folder: string, allowedBranches: string[] = []): Promise<HeldCredential> {
  const { host, variable, token } = await githubLogin((problem, remedy) => missing('github', problem, remedy));
  const [remotes, head] = await Promise.all([
    tryGit(folder, ['config', '--get-regexp', String.raw`^remote\..*\.(push)?url$`]),
    tryGit(folder, ['symbolic-ref', '--quiet', '--short', 'HEAD']),
  ]);
  const addresses = remotes.stdout
    .split('\n')
    .map((line) => line.replace(/^\S+ /, ''))
    .filter((address) => repositoryIn(address, host));
  const repositories = [...new Set(addresses.flatMap((address) => repositoryIn(address, host) ?? []))];
  if (repositories.length === 0)
    throw missing('github', `the project has no remote on ${host}`, 'Add one on the host with `git remote add`');
  const api = /^github\.com$|\.ghe\.com$/.test(host) ? `https://api.${host}/` : `https://${host}/api/v3/`;
  const workingBranch = head.stdout.trim() || undefined;
  // The token works only over HTTPS. An address with a login of its own must not enter the workspace.
  const overSsh = addresses.filter((address) => /^(\w+:\/\/)?git@[\w.:/-]+$/.test(address));
  const starts = overSsh.map((address) => address.replace(/[\w.-]+\/[\w.-]+\/?$/, ''));
  const rewrites = [...new Set([`git@${host}:`, ...starts])].map((start) => `url.https://${host}/.insteadOf=${start}`);
  return {
    credential: {
      name: 'github',
      peers: [`https://${host}`, api].map((url) => peerOf(new URL(url))),
      secret: token,
      github: { host, api, repositories, folder, workingBranch, allowedBranches },
    },
    description: `your ${host} token for ${repositories.join(' and ')}`,
    environment: { [variable]: PLACEHOLDER, ...(caller().env.GH_HOST && { GH_HOST: host }) },
    setUp: addGitSettings(rewrites),
  };
}

/** Gives `owner/name` in lower case, if the remote's address is on this host. */
export function repositoryIn(address: string, host: string): string | undefined {
  const [, where, repository] =
    /^(?:(?:https?|ssh|git):\/\/)?(?:[^@/]+@)?([^/:]+)(?::\d+)?[:/]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(
      address.trim().toLowerCase(),
    ) ?? [];
  return where === host.replace(/:\d+$/, '') ? repository : undefined;
}

function missing(name: string, problem: string, remedy: string): Failure {
  return new Failure('nothing-to-forward', `Cannot use --credential ${name}: ${problem}.`, {
    fix: `${remedy}, or leave that option out.`,
  });
}
