import path from 'node:path';
import { caller } from '../system/caller.ts';
import { listFolder, readText } from '../system/files.ts';
import { homeFolder, hostPath } from '../system/paths.ts';
import { findOnPath, run } from '../system/processes.ts';
import { cannotForward, type Forwarded } from './forwarded.ts';
import { addGitSettings } from './git.ts';

/** A variable that the host lacks may still be set by Codex's configuration, whose values cross only if they are named. */
export function variable(name: string, codexHome: string, codexArgs: string[]): Forwarded {
  const value = caller().env[name];
  if (value !== undefined) return { name, environment: { [name]: value } };
  const files = listFolder(codexHome).filter((file) => file.endsWith('config.toml'));
  const settings = [...codexArgs, ...files.map((file) => readText(file) ?? '')];
  if (settings.some((text) => new RegExp(`\\b${name}["']?\\s*=`).test(text))) return { name };
  throw cannotForward(`env:${name}`, `${name} is not set on the host`, 'Export it');
}

/** The token that `gh` would use on the host, and the variable from which it would take one. */
export async function githubLogin(
  failure: (problem: string, remedy: string) => Error,
): Promise<{ host: string; variable: string; token: string }> {
  const host = caller().env.GH_HOST?.trim().toLowerCase() || 'github.com';
  if (!/^[\w.:-]+$/.test(host)) throw failure(`GH_HOST is "${host}", which is no host name`, 'Correct it');
  const suffix = /^github\.com$|\.ghe\.com$/.test(host) ? 'TOKEN' : 'ENTERPRISE_TOKEN';
  const token = caller().env[`GH_${suffix}`] || caller().env[`GITHUB_${suffix}`] || (await storedGithubToken(host));
  if (!token) throw failure(`the host is not signed in to ${host}`, `Run \`gh auth login\` or set GH_${suffix}`);
  return { host, variable: `GH_${suffix}`, token };
}

/** Forwards the host's GitHub token, for `gh` and for git over HTTPS. */
export async function github(): Promise<Forwarded> {
  const { host, variable, token } = await githubLogin((problem, remedy) => cannotForward('gh', problem, remedy));
  // The empty helper sets the workspace's own helpers aside for this host: git would have them store the token.
  const helpers = ['', `!f() { echo username=x-access-token; echo "password=$${variable}"; }; f`];
  return {
    name: `your ${host} token`,
    environment: { [variable]: token, ...(caller().env.GH_HOST && { GH_HOST: host }) },
    setUp: addGitSettings(helpers.map((helper) => `credential.https://${host}.helper=${helper}`)),
  };
}

async function storedGithubToken(host: string): Promise<string | undefined> {
  const gh = findOnPath('gh');
  const outcome = gh ? await run(gh, ['auth', 'token', '--hostname', host], { cwd: '/' }) : undefined;
  return outcome?.status === 0 ? outcome.stdout.trim() : undefined;
}

export async function ngrok(): Promise<Forwarded> {
  const token = caller().env.NGROK_AUTHTOKEN || (await storedNgrokToken());
  if (!token) throw cannotForward('ngrok', 'the host has no ngrok authtoken', 'Run `ngrok config add-authtoken`');
  return { name: 'your ngrok authtoken', environment: { NGROK_AUTHTOKEN: token } };
}

async function storedNgrokToken(): Promise<string | undefined> {
  const { parseDocument } = await import('yaml');
  const folders = [
    hostPath(homeFolder(), caller().env.XDG_CONFIG_HOME || '.config', 'ngrok'),
    path.join(homeFolder(), 'Library/Application Support/ngrok'),
    path.join(homeFolder(), '.ngrok2'),
  ];
  return folders
    .map((folder) => parseDocument(readText(path.join(folder, 'ngrok.yml')) ?? ''))
    .flatMap((settings) => [settings.getIn(['agent', 'authtoken']), settings.get('authtoken')])
    .find((token): token is string => typeof token === 'string' && token !== '');
}
