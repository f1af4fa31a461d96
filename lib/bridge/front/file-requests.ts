import { ClientFiles } from './client-files.ts';
import * as messages from './file-messages.ts';
import { checkParams } from './file-messages.ts';
import type { FrontClient, Handler } from './handler.ts';
import { inWorkspace } from './pins.ts';

const filesByClient = new WeakMap<FrontClient, ClientFiles>();

export const searchFiles: Handler<'fuzzyFileSearch'> = async (params, client, method) => {
  const search = checkParams(messages.SEARCH, params);
  const roots = search.roots.map((root) => inWorkspace(root, client.context.pins));
  const { files } = await filesOf(client).ask(method, { ...search, roots });
  return { files: messages.matchesIn(roots, files) };
};

export const startSearch: Handler<'fuzzyFileSearch/sessionStart'> = async (params, client) => {
  const { sessionId, roots: given } = checkParams(messages.SESSION_START, params);
  const roots = given.map((root) => inWorkspace(root, client.context.pins));
  await filesOf(client).startSession(sessionId, roots);
  return {};
};

export const updateSearch: Handler<'fuzzyFileSearch/sessionUpdate'> = async (params, client) => {
  const { sessionId, query } = checkParams(messages.SESSION_UPDATE, params);
  await filesOf(client).updateSession(sessionId, query);
  return {};
};

export const stopSearch: Handler<'fuzzyFileSearch/sessionStop'> = async (params, client) => {
  await filesOf(client).stopSession(checkParams(messages.SESSION, params).sessionId);
  return {};
};

export const watchPath: Handler<'fs/watch'> = async (params, client) => {
  const { watchId, path: given } = checkParams(messages.WATCH, params);
  const path = inWorkspace(given, client.context.pins);
  await filesOf(client).watch(watchId, path);
  return { path };
};

export const unwatchPath: Handler<'fs/unwatch'> = async (params, client) => {
  await filesOf(client).unwatch(checkParams(messages.UNWATCH, params).watchId);
  return {};
};

/** This runs the repository's git, so it has the git exchange and the guard around it, as a command has. */
export const diffToRemote: Handler<'gitDiffToRemote'> = async (params, client, method) => {
  const { remote, pins } = client.context;
  const cwd = inWorkspace(checkParams(messages.DIFF, params).cwd, pins);
  await remote.beforeCommand();
  try {
    return messages.checkDiff(await filesOf(client).ask(method, { cwd }));
  } finally {
    await remote.afterCommand();
  }
};

function filesOf(client: FrontClient): ClientFiles {
  const files = filesByClient.get(client) ?? new ClientFiles(client, client.context.remote);
  filesByClient.set(client, files);
  return files;
}
