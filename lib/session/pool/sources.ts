import { statSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ExecServer } from '../../bridge/remote/exec-server.ts';
import { RpcError } from '../../codex/rpc.ts';
import { fieldsOf } from '../../system/fields.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { ancestors, cachePath, isWithin, statePath } from '../../system/paths.ts';
import type { WorkspaceTarget } from '../../workspace/workspace.ts';

/** Of our own files, which an opening may itself rewrite, only these hold choices of the user's. */
const CHOICE_FILES = ['workspace.json', 'tool-credentials.json'];
/** The start-up files from which commands get their environment. */
const SHELL_FILES = {
  home: ['.profile', '.bash_profile', '.bash_login', '.bashrc', '.zshenv', '.zprofile', '.zshrc'],
  system: ['/etc/profile', '/etc/profile.d', '/etc/bash.bashrc'],
};

/** The files on the host that a session was opened from, as they were then. */
export class HostSources {
  readonly #stamps = new Map<string, string | undefined>();
  readonly #ownFolders = [statePath(), cachePath()];
  readonly #choices = new Set<string>();
  #isSealed = false;

  add(file: string): void {
    if (this.#isSealed || this.#stamps.has(file)) return;
    if (!this.#ownFolders.some((folder) => isWithin(folder, file))) this.#stamps.set(file, stampOf(file));
    else if (CHOICE_FILES.includes(path.basename(file))) this.#choices.add(file);
  }

  /** Call it once the session is open. */
  seal(): void {
    for (const file of this.#choices) this.#stamps.set(file, stampOf(file));
    this.#isSealed = true;
  }

  isUnchanged(): boolean {
    return [...this.#stamps].every(([file, stamp]) => stampOf(file) === stamp);
  }
}

/** Stands for the files in the workspace that an opening reads. It takes one round trip, and throws if that fails. */
export async function workspaceStamp(server: ExecServer, target: WorkspaceTarget): Promise<string> {
  const home = String(fieldsOf(server.greeting.environmentInfo).userHomeDir).replace(/\/?$/, '/');
  const inProject = ancestors(server.directory).map((folder) => path.posix.join(folder, '.codex/config.toml'));
  const urls = [
    ...SHELL_FILES.home.map((name) => home + name),
    ...[...SHELL_FILES.system, ...inProject].map((file) => pathToFileURL(file).href),
  ];
  const metadataOf = (url: string): Promise<unknown> =>
    server.call('fs/getMetadata', { path: url }).catch((error: unknown) => {
      // An answer with an error only means that there is no such file.
      if (!(error instanceof RpcError)) throw error;
    });
  const directory = metadataOf(pathToFileURL(server.directory).href).then((found) => fieldsOf(found).createdAtMs);
  return JSON.stringify(await Promise.all([target.stamp?.(), directory, ...urls.map(metadataOf)]));
}

function stampOf(file: string): string | undefined {
  const stats = ifPossible(() => statSync(file, { throwIfNoEntry: false }));
  return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
}
