import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { realFolder } from '../../runtimes/devcontainer/project.ts';
import type { Settings } from '../../settings/table.ts';
import { Failure } from '../../system/errors.ts';
import { ancestors } from '../../system/paths.ts';
import { isKeyOfFolder } from '../../workspace/keys.ts';
import { recallIfWhole } from '../../workspace/memory.ts';
import type { Listing } from './listing.ts';

const PROJECT_MARKS = ['.devcontainer', '.devcontainer.json'];

/**
 * The keys of the workspaces that these settings mean, among those with a conversation. A folder or a listed name
 * needs no engine, and works when the container is long gone.
 */
export async function workspacesMeant(listing: Listing, settings: Settings): Promise<Set<string>> {
  const { workspace = '.' } = settings;
  const keys = [...new Set(Array.from(listing.catalog.indexed(), (conversation) => conversation.workspace))];
  const named = keys.filter((key) => {
    const { name, request } = recallIfWhole(key);
    return workspace === name || workspace === request?.workspace;
  });
  if (statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) return new Set(atOrAbove(workspace, keys));
  if (named.length > 0) return new Set(named);
  const { selectTarget } = await import('../../session/workspace.ts');
  return new Set([(await selectTarget({ settings })).key]);
}

/** The workspaces whose conversations are listed first. There are none if the default workspace cannot be found. */
export function workspacesHere(listing: Listing, settings: Settings): Promise<Set<string>> {
  return workspacesMeant(listing, settings).catch((error: unknown) => {
    if (error instanceof Failure) return new Set();
    throw error;
  });
}

function atOrAbove(start: string, keys: string[]): string[] {
  for (const folder of ancestors(realFolder(start))) {
    const found = keys.filter((key) => isKeyOfFolder(key, folder));
    if (found.length > 0 || PROJECT_MARKS.some((name) => existsSync(path.join(folder, name)))) return found;
  }
  return [];
}
