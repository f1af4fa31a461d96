import { PACKS_SERVER } from '../../lib/bridge/extensions/tool-writes.ts';
import type { Settings } from '../../lib/settings/table.ts';
import { Failure } from '../../lib/system/errors.ts';
import { type Fields, fieldsOf } from '../../lib/system/fields.ts';
import { hostPath } from '../../lib/system/paths.ts';
import { findOnPath, isExecutable } from '../../lib/system/processes.ts';
import { isReachableFrom } from '../../lib/system/reach.ts';
import type { SetupProblem, UserServer } from './tool.ts';
import { scriptProblems, scriptServers } from './user-servers-scripts.ts';

const OUR_NAMES = [PACKS_SERVER, 'codex-devpod-hooks'];
const CODE = /\.([cm]?[jt]s|py|rb|pl|php|sh|jar)$/i;
/** Codex would start a turn without the tools of a slow optional server, such as one that downloads itself. */
const USUAL = { required: true, startup_timeout_sec: 120 };

export function scriptsOf(options: Settings): UserServer[] {
  return options['mcp-scripts'] === false ? [] : scriptServers();
}

/** The servers of `--mcp-config` and of the scripts in the config folder. None may have a name in `packs`. */
export async function readUserServers(options: Settings, packs: string[]): Promise<UserServer[]> {
  const found = scriptsOf(options);
  for (const file of new Set(options['mcp-config']))
    found.push(...(await (await import('./user-servers-file.ts')).serversIn(file)));
  // Codex takes no other characters in a name.
  const servers = found.map((server) => ({ ...server, name: server.name.replaceAll(/[^\w-]/g, '_') }));
  refuseClashes(servers, OUR_NAMES, 'codex-devpod itself');
  refuseClashes(servers, packs, 'the packs that are on');
  servers.forEach(({ name, source }, index) => refuseClashes(servers.slice(index + 1), [name], source));
  return servers;
}

/** Codex would merge two servers of one name into one. */
export function refuseClashes(servers: UserServer[], taken: string[], owner: string): void {
  const plain = (name: string): string => name.toLowerCase().replaceAll('-', '_');
  const clash = servers.find(({ name }) => taken.map(plain).includes(plain(name)));
  if (!clash) return;
  const message = `The MCP server "${clash.name}" of ${clash.source} has the name of one in ${owner}.`;
  throw new Failure('mcp-config', message, { fix: 'Rename it.' });
}

/** Refuses a file in `folders`, the workspace's on the host: the agent must not decide what runs on the host. */
export function refuseRewritable(servers: UserServer[], options: Settings, folders: string[]): void {
  const programs = servers.flatMap(({ source, settings: { command = '', args = [], cwd = '/' } }) => [
    source,
    ...[...(command.includes('/') ? [command] : []), ...args.filter((word) => CODE.test(word))].map((file) =>
      hostPath(cwd, file),
    ),
  ]);
  const files = [...(options['mcp-config'] ?? []), ...programs];
  const file = files.find((file) => folders.some((folder) => isReachableFrom(folder, file)));
  if (!file) return;
  const message = `${file} is in the workspace, where Codex can rewrite it, and it decides what runs on the host.`;
  throw new Failure('mcp-config', message, {
    fix: 'Read it and copy it to a folder outside the workspace, or go without it: leave out --mcp-config, or add --no-mcp-scripts.',
  });
}

/** The servers as Codex's `mcp_servers`. Throws if one of them cannot start. */
export function codexServerTable(servers: UserServer[]): Fields {
  for (const server of servers) {
    const [fault] = serverProblems(server);
    if (fault) throw new Failure('mcp-config', fault.problem, { fix: fault.fix });
  }
  return Object.fromEntries(servers.map(({ name, settings }) => [name, { ...USUAL, ...settings }]));
}

/** Finds what would keep a server from starting, without starting it. */
export function serverProblems({ name, source, settings: { command, args, env } }: UserServer): SetupProblem[] {
  if (command === undefined) return [];
  const ofScript = [command, args?.at(-1)].includes(source) ? scriptProblems(source, command === source) : [];
  if (ofScript.length > 0) return ofScript;
  const hasOwnPath = 'PATH' in fieldsOf(env);
  if (command.includes('/') ? isExecutable(command) : hasOwnPath || findOnPath(command)) return [];
  return [
    { problem: `The MCP server "${name}" needs the program ${command}.`, fix: `Install it, or correct ${source}.` },
  ];
}
