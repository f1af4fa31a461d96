import { RpcError } from '../../codex/rpc.ts';
import { fieldsOf, listOf, objectsOf } from '../../system/fields.ts';
import { workspacePath } from '../../system/paths.ts';
import type { Handler } from './connection.ts';
import { pinFolders } from './pins.ts';

/** The TUI puts long goals and approved plans in files in this home, for the model to read. */
export const greet: Handler = async (params, connection, method) => ({
  ...(await connection.call(method, params)),
  codexHome: workspacePath(connection.remote.server.folder, '../../home'),
});

/** The TUI looks in the answer for the folder that it asked about. */
export const listForAnchor: Handler = async (params, connection, method) => {
  const [asked] = listOf<string>(params.cwds);
  pinFolders(params, connection.pins);
  const result = await connection.call(method, params);
  for (const entry of objectsOf(result.data)) entry.cwd = asked ?? entry.cwd;
  return result;
};

/** The TUI would ask to trust the directory, and write the answer to the user's config, for a path on the host. */
export const readConfig: Handler = async (params, connection, method) => {
  const { anchor, directory } = connection.pins;
  const result = await connection.call(method, { ...params, cwd: anchor });
  // The TUI takes its model and effort from this answer.
  const project = Object.entries(await connection.pins.projectConfig).filter(([key]) => key !== 'mcp_servers');
  const config = Object.assign(fieldsOf(result.config), Object.fromEntries(project));
  config.projects = { ...fieldsOf(config.projects), [directory]: { trust_level: 'trusted' } };
  return result;
};

export const writeConfig: Handler = async (params, connection, method) => {
  if ([params, ...objectsOf(params.edits)].some(({ keyPath }) => /^"?projects\b/.test(String(keyPath)))) {
    throw new RpcError("A project's settings are not saved: Codex would apply them to that path on the host.");
  }
  return connection.call(method, params);
};
