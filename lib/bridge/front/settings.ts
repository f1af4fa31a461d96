import { RpcError } from '../../codex/rpc.ts';
import { type Fields, fieldsOf, listOf, objectsOf } from '../../system/fields.ts';
import { workspacePath } from '../../system/paths.ts';
import type { Handler } from './handler.ts';
import { pinFolders } from './pins.ts';

/** Tells the TUI of a Codex home in the workspace. It saves long goals and approved plans there for the model to read. */
export const greet: Handler<'initialize'> = async (params, client, method) => ({
  ...(await client.call(method, params)),
  codexHome: workspacePath(client.context.remote.server.folder, '../../home'),
});

/** The TUI looks in the answer for the folder that it asked about. */
export const listForAnchor: Handler<'skills/list' | 'hooks/list'> = async (params, client, method) => {
  const [asked] = listOf<string>(params.cwds);
  pinFolders(params, client.context.pins);
  const result = await client.call(method, params);
  for (const entry of result.data) entry.cwd = asked ?? entry.cwd;
  return result;
};

/** The TUI would ask to trust the directory, and write the answer to the user's config, for a path on the host. */
export const readConfig: Handler<'config/read'> = async (params, client, method) => {
  const { anchor, directory, projectConfig } = client.context.pins;
  const result = await client.call(method, { ...params, cwd: anchor });
  // The TUI takes its model and effort from this answer.
  const project = Object.entries(await projectConfig).filter(([key]) => key !== 'mcp_servers');
  const config = Object.assign(fieldsOf(result.config), Object.fromEntries(project));
  config.projects = { ...fieldsOf(config.projects), [directory]: { trust_level: 'trusted' } };
  return result;
};

export const writeConfig: Handler<'config/value/write' | 'config/batchWrite'> = async (params, client, method) => {
  refuseProjectSettings(params);
  return client.call(method, params);
};

export function refuseProjectSettings(params: Fields): void {
  if (objectsOf([params, params.edits].flat()).some(({ keyPath }) => /^"?projects\b/.test(String(keyPath)))) {
    throw new RpcError("A project's settings are not saved: Codex would apply them to that path on the host.");
  }
}
