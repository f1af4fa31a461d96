import path from 'node:path';
import { warn } from '../../system/dialog.ts';
import { messageOf } from '../../system/errors.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { listFolder, readText } from '../../system/files.ts';
import { run } from '../../system/processes.ts';
import type { AppServerLaunch } from '../host/app-server.ts';
import type { CodexSettings } from '../host/checks.ts';

const LIST_LIMIT_MS = 15_000;

interface Listed extends Fields {
  name: string;
  transport: Fields;
}

/** The stdio MCP servers that the user's plugins bring, in the form of `mcp_servers`. Only Codex can resolve them. */
export async function pluginServers(
  { executable, anchor, env, configArgs }: AppServerLaunch,
  settings: CodexSettings,
): Promise<Record<string, Fields>> {
  const plugins = Object.values(fieldsOf(settings.plugins)).map(fieldsOf);
  const ask = async <Result>(...words: string[]): Promise<Result> => {
    const args = ['mcp', ...configArgs, ...words];
    const { status, stdout, stderr } = await run(executable, args, { cwd: anchor, env, timeoutMs: LIST_LIMIT_MS });
    if (status !== 0) throw new Error(stderr.trim());
    return JSON.parse(stdout) as Result;
  };
  // The list leaves out a server's tool filters.
  const describe = async ({ name }: Listed): Promise<[string, Fields]> => {
    const server = await ask<Listed>('get', '--json', '--', name);
    const { startup_timeout_sec, tool_timeout_sec, enabled_tools, disabled_tools } = server;
    const choices = plugins.map((plugin) => fieldsOf(plugin.mcp_servers)[name]).find(Boolean);
    const limits = { startup_timeout_sec, tool_timeout_sec, enabled_tools, disabled_tools };
    return [name, { ...server.transport, type: undefined, ...limits, ...fieldsOf(choices) }];
  };
  try {
    if (!mayHaveCommand(path.join(env.CODEX_HOME ?? '', 'plugins/cache'))) return {};
    const servers = (await ask<Listed[]>('list', '--json')).filter(
      ({ name, enabled, transport }) => enabled && transport.command && !(name in fieldsOf(settings.mcp_servers)),
    );
    return Object.fromEntries(await Promise.all(servers.map(describe)));
  } catch (error) {
    warn(`Your plugins' MCP servers will not start. Check \`codex mcp list\`, which failed: ${messageOf(error)}`);
    return {};
  }
}

/** Whether any plugin's files mention a command. If none does, a start need not wait for `codex mcp list`. */
function mayHaveCommand(cache: string): boolean {
  return listFolder(cache)
    .flatMap((marketplace) => listFolder(marketplace).flatMap(listFolder))
    .flatMap((version) => [...listFolder(version), ...listFolder(path.join(version, '.codex-plugin'))])
    .some((file) => file.endsWith('.json') && readText(file)?.includes('"command"'));
}
