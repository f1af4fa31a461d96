import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { caller } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure } from '../system/errors.ts';
import { saving } from '../system/files.ts';
import { homeFolder, hostPath } from '../system/paths.ts';
import { readToml } from '../system/toml.ts';
import { openHomeView } from './home-view.ts';

const ENVIRONMENTS_FILE = 'environments.toml';
/** What a running app-server may not read again. The log tells of a new login that went to the keyring. */
const READ_AT_START = [
  ...['config.toml', 'managed_config.toml', 'requirements.toml', 'hooks.json', '.env', ENVIRONMENTS_FILE],
  ...['auth.json', 'log/codex-login.log'],
];

/** The user's own Codex home, made if this is their first use of Codex. */
export function userCodexHome(explicit: string | undefined): string {
  const chosen = explicit ?? caller().env.CODEX_HOME;
  const home = hostPath(chosen || path.join(homeFolder(), '.codex'));
  if (existsSync(home)) return realpathSync(home);
  if (chosen) {
    throw new Failure('no-codex-home', `The Codex home ${home} does not exist.`, {
      fix: 'Create it, or correct --codex-home or CODEX_HOME.',
    });
  }
  saving(path.join(home, 'config.toml'), () => undefined);
  return realpathSync(home);
}

/**
 * The variables that give the app-server its home. That is the user's own, unless it has an `environments.toml`, which
 * turns on execution on the host. Then it is a view: a lasting folder of links to everything else. Nothing is ever
 * copied, since a refresh token works once.
 */
export async function appServerHome(home: string, cleanup: Cleanup): Promise<NodeJS.ProcessEnv> {
  if (!needsView(home)) return { CODEX_HOME: home };
  await refuseKeyringLogin(home);
  const view = openHomeView(home, ENVIRONMENTS_FILE, cleanup);
  // SQLite keeps its journal beside the path that it was given, so the databases are opened in place.
  return { CODEX_HOME: view, CODEX_SQLITE_HOME: caller().env.CODEX_SQLITE_HOME ?? home };
}

/** With "auto", a refreshed login would move to the keyring under the view's path, out of plain Codex's sight. */
export async function loginStoreArgs(home: string): Promise<string[]> {
  return needsView(home) && (await loginStore(home)) === 'auto' ? ['-c', 'cli_auth_credentials_store="file"'] : [];
}

/** The files whose change needs a new app-server. */
export function filesReadAtStart(home: string): string[] {
  return [home, '/etc/codex'].flatMap((folder) => READ_AT_START.map((name) => path.join(folder, name)));
}

export async function readProfile(home: string, name: string): Promise<Record<string, unknown>> {
  const file = path.join(home, `${name}.config.toml`);
  const settings = await readToml(file);
  if (!settings) throw new Failure('no-profile', `There is no profile ${file}.`, { fix: "Check Codex's --profile." });
  return settings;
}

/** A keyring files the login under the home's path, so no view can reach it. */
async function refuseKeyringLogin(home: string): Promise<void> {
  const file = path.join(home, 'config.toml');
  const store = await loginStore(home);
  if (store === 'keyring' || (store === 'auto' && !existsSync(path.join(home, 'auth.json')))) {
    throw new Failure(
      'environments-with-keyring',
      `${path.join(home, ENVIRONMENTS_FILE)} lets Codex run commands on the host, and a login kept in the keyring cannot be used without that file.`,
      { fix: `Rename that file, or set cli_auth_credentials_store = "file" in ${file} and sign in again.` },
    );
  }
}

async function loginStore(home: string): Promise<unknown> {
  return (await readToml(path.join(home, 'config.toml')))?.cli_auth_credentials_store;
}

function needsView(home: string): boolean {
  return existsSync(path.join(home, ENVIRONMENTS_FILE));
}
