import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { Failure, hasCode } from '../../system/errors.ts';
import { saving } from '../../system/files.ts';
import { statePath } from '../../system/paths.ts';
import { sha256 } from '../../system/secrets.ts';
import { readToml } from '../../system/toml.ts';

const ENVIRONMENTS_FILE = 'environments.toml';
// Linked even before they exist, so that Codex creates them in the real home.
const SHARED_FILES = ['auth.json', 'config.toml', 'history.jsonl', 'session_index.jsonl'];
const SHARED_FOLDERS = ['sessions', 'archived_sessions'];

/** The user's own Codex home, made if this is their first use of Codex. */
export function userCodexHome(explicit: string | undefined): string {
  const chosen = explicit ?? process.env.CODEX_HOME;
  const home = path.resolve(chosen || path.join(homedir(), '.codex'));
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
 * The variables that give the app-server its home. That is the real one, unless it has an `environments.toml`: any
 * such file turns on execution on the host. Then it is a lasting folder of links to everything else. Nothing is ever
 * copied, since a refresh token works once.
 */
export async function appServerHome(home: string): Promise<NodeJS.ProcessEnv> {
  if (!existsSync(path.join(home, ENVIRONMENTS_FILE))) return { CODEX_HOME: home };
  await refuseKeyringLogin(home);
  const view = statePath('codex-homes', sha256(home).toString('hex').slice(0, 16));
  saving(path.join(view, 'auth.json'), () => {
    for (const name of SHARED_FOLDERS) mkdirSync(path.join(home, name), { recursive: true, mode: 0o700 });
    adoptNewFiles(view, home);
    for (const name of new Set([...SHARED_FILES, ...readdirSync(home)])) {
      if (name !== ENVIRONMENTS_FILE && !name.includes('.sqlite')) link(path.join(home, name), path.join(view, name));
    }
  });
  // SQLite keeps its journal beside the path that it was given, so the databases are opened in place.
  return { CODEX_HOME: view, CODEX_SQLITE_HOME: process.env.CODEX_SQLITE_HOME ?? home };
}

export async function readProfile(home: string, name: string): Promise<Record<string, unknown>> {
  const file = path.join(home, `${name}.config.toml`);
  const settings = await readToml(file);
  if (!settings) throw new Failure('no-profile', `There is no profile ${file}.`, { fix: "Check Codex's --profile." });
  return settings;
}

/** What Codex created in the view belongs in the real home. */
function adoptNewFiles(view: string, home: string): void {
  for (const name of readdirSync(view)) {
    if (lstatSync(path.join(view, name)).isSymbolicLink() || existsSync(path.join(home, name))) continue;
    try {
      renameSync(path.join(view, name), path.join(home, name));
    } catch (error) {
      // On another file system it stays in the view, which lasts. Or another start has just moved it.
      if (!hasCode(error, 'EXDEV', 'ENOENT')) throw error;
    }
  }
}

function link(target: string, name: string): void {
  try {
    symlinkSync(target, name);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}

/** A keyring files the login under the home's path, so no view can reach it. */
async function refuseKeyringLogin(home: string): Promise<void> {
  const file = path.join(home, 'config.toml');
  const store = (await readToml(file))?.cli_auth_credentials_store;
  if (store === 'keyring' || (store === 'auto' && !existsSync(path.join(home, 'auth.json')))) {
    throw new Failure(
      'environments-with-keyring',
      `${path.join(home, ENVIRONMENTS_FILE)} lets Codex run commands on the host, and a login kept in the keyring cannot be used without that file.`,
      { fix: `Rename that file, or set cli_auth_credentials_store = "file" in ${file} and sign in again.` },
    );
  }
}
