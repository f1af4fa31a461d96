import type { HookMetadata } from '../../codex/protocol.ts';
import type { Fields } from '../../system/fields.ts';
import { finish } from '../../system/processes.ts';
import { startTethered } from '../../system/tether.ts';
import type { AppServerLaunch } from '../host/app-server.ts';

const BLOCKING_STATUS = 2;

export type CommandHook = Extract<HookMetadata, { handlerType: 'command' }>;

/** Runs a hook in the anchor. A hook that blocks by its exit status gives the JSON that means the same. */
export async function runHook(hook: CommandHook, input: Fields, { anchor, env }: AppServerLaunch): Promise<string> {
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
