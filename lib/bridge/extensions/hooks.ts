import { statSync } from 'node:fs';
import type { HookMetadata } from '../../codex/protocol.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { warn } from '../../system/dialog.ts';
import { hexDigest } from '../../system/digest.ts';
import { type Fields, fieldsOf } from '../../system/fields.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { finish } from '../../system/processes.ts';
import { startTethered } from '../../system/tether.ts';
import type { AppServer, AppServerLaunch } from '../host/app-server.ts';
import { serveMcpEndpoint } from './mcp-endpoint.ts';

const BLOCKING_STATUS = 2;
const SERVER = 'codex-devpod-hooks';
const SETTINGS_SOURCE = '/<session-flags>/config.toml';

// A hook that calls a tool must name each field that it wants, and fails on one that its event lacks.
const COMMON = ['session_id', 'transcript_path', 'hook_event_name', 'model'];
const TURN = ['turn_id', 'permission_mode'];
const TOOL = [...TURN, 'tool_name', 'tool_input'];
const STOP = [...TURN, 'stop_hook_active', 'last_assistant_message'];
const INPUT_FIELDS: Record<string, string[] | undefined> = {
  sessionStart: ['permission_mode', 'source'],
  userPromptSubmit: [...TURN, 'prompt'],
  preToolUse: [...TOOL, 'tool_use_id'],
  permissionRequest: TOOL,
  postToolUse: [...TOOL, 'tool_use_id', 'tool_response'],
  preCompact: ['turn_id', 'trigger'],
  postCompact: ['turn_id', 'trigger'],
  subagentStart: [...TURN, 'agent_id', 'agent_type'],
  subagentStop: [...STOP, 'agent_id', 'agent_type', 'agent_transcript_path'],
  stop: STOP,
  interrupt: TURN,
};

export interface HookOptions {
  appServer: AppServer;
  launch: AppServerLaunch;
  /** The workspace's directory, which the host may have too. */
  directory: string;
  profile: Fields;
}

export interface HookRouting {
  /** Conversation settings. */
  config: Fields;
  /** Entries for `mcp_servers`. */
  servers: Fields;
}

/**
 * Codex runs a command hook on the host, in the workspace's path: where that is missing the hook fails, and where it
 * exists only the hook shell keeps it out. So each hook is turned off, and replaced by one that asks us to run it. A
 * managed hook cannot be turned off, so its stand-in acts only where Codex's own attempt fails.
 */
export async function routeHooks(
  { appServer, launch, directory, profile }: HookOptions,
  cleanup: Cleanup,
): Promise<HookRouting> {
  const list = async (): Promise<CommandHook[]> => {
    const { data } = await appServer.call('hooks/list', { cwds: [launch.anchor] });
    return data.flatMap(({ hooks }) => hooks).filter((hook) => hook.handlerType === 'command');
  };
  const isActive = ({ enabled, isManaged, trustStatus }: CommandHook): boolean =>
    enabled && (isManaged ? !isFolder(directory) : trustStatus === 'trusted');
  if (profile.hooks) warn('Hooks in a profile are not supported with a workspace. Move them to your hooks.json.');
  const hooks = await list();
  if (hooks.length === 0) return { config: {}, servers: {} };

  const state: Fields = {};
  const events: Record<string, Fields[]> = {};
  for (const hook of hooks) {
    // A hook from `-c` is replaced by our table, and a stand-in may take its key.
    if (!hook.key.startsWith(SETTINGS_SOURCE)) state[hook.key] = { enabled: false };
    const fields = INPUT_FIELDS[hook.eventName];
    if (!fields && isActive(hook)) warn(`Your ${hook.eventName} hook cannot run with a workspace.`);
    if (!fields) continue;
    const group = standIn(hook, [...COMMON, ...fields]);
    const position = (events[hook.eventName.replace(/^./, (first) => first.toUpperCase())] ??= []).push(group) - 1;
    const event = hook.eventName.replaceAll(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    const hash = hexDigest(JSON.stringify({ event_name: event, ...group }));
    state[`${SETTINGS_SOURCE}:${event}:${position}:0`] = { enabled: true, trusted_hash: `sha256:${hash}` };
  }

  // Trust is looked up each time, so an answer in /hooks counts at once.
  async function call({ name, arguments: input }: Fields): Promise<Fields> {
    const hook = (await list()).find(({ key }) => toolName(key) === name);
    const running = hook && isActive(hook) ? runHook(hook, fieldsOf(input), launch) : Promise.resolve('');
    if (hook?.async) running.catch(() => undefined);
    return { content: [{ type: 'text', text: hook?.async ? '' : await running }] };
  }
  // No tool is listed, so the model is offered none.
  const server = await serveMcpEndpoint(SERVER, { 'tools/list': () => ({ tools: [] }), 'tools/call': call }, cleanup);
  const longest = Math.max(...hooks.map(({ timeoutSec }) => timeoutSec));
  return {
    config: { hooks: { ...events, state } },
    servers: { [SERVER]: { ...server, required: true, tool_timeout_sec: longest } },
  };
}

/** Codex trusts a hook by the hash of this JSON, with its keys in order. */
function standIn({ key, matcher, statusMessage, timeoutSec }: CommandHook, fields: string[]): Fields {
  const input = Object.fromEntries(fields.sort().map((name) => [name, `\${${name}}`]));
  const handler = { input, server: SERVER, statusMessage: statusMessage ?? undefined, timeout: timeoutSec };
  return { hooks: [{ ...handler, tool: toolName(key), type: 'mcp_tool' }], matcher: matcher ?? undefined };
}

function toolName(key: string): string {
  return hexDigest(key, 32);
}

function isFolder(file: string): boolean {
  return ifPossible(() => statSync(`${file}/.`).isDirectory()) ?? false;
}

type CommandHook = Extract<HookMetadata, { handlerType: 'command' }>;

/** Runs a hook in the anchor. A hook that blocks by its exit status gives the JSON that means the same. */
async function runHook(hook: CommandHook, input: Fields, { anchor, env }: AppServerLaunch): Promise<string> {
  const root = hook.pluginId ? /^.*\/plugins\/cache(\/[^/]+){3}/.exec(hook.sourcePath)?.[0] : undefined;
  const running = startTethered(env.SHELL ?? '/bin/sh', ['-c', hook.command], {
    cwd: anchor,
    env: { ...env, ...(root && { PLUGIN_ROOT: root, CLAUDE_PLUGIN_ROOT: root }) },
    withChildren: true,
  });
  running.stdin.end(JSON.stringify({ ...input, cwd: anchor }));
  const { status, stdout, stderr } = await finish(running, 'The hook', hook.timeoutSec * 1000);
  const reason = stderr.trim();
  if (status === 0) return stdout;
  if (status !== BLOCKING_STATUS || !reason) throw new Error(`The hook exited with status ${status}. ${reason}`.trim());
  if (hook.eventName !== 'permissionRequest') return JSON.stringify({ decision: 'block', reason });
  const decision = { behavior: 'deny', message: reason };
  return JSON.stringify({ hookSpecificOutput: { hookEventName: 'PermissionRequest', decision } });
}
