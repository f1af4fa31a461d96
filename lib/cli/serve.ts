import { gatewaySettings } from '../gateway/settings.ts';
import { GATEWAY_TOKEN_VARIABLE, readGatewayToken } from '../gateway/token.ts';
import { settingsIn } from '../settings/table.ts';
import { RUN_SETTINGS } from '../settings/uses.ts';
import type { Definition, Invocation } from './command.ts';
import type { GatewayState } from './hosted/gateway.ts';
import { runHosted } from './hosted/run.ts';
import { requireService, wantsTasks } from './hosted/tasks.ts';
import { POD_SETTINGS, TASK_OPTIONS } from './task/wishes.ts';

export const command: Definition = {
  settings: [...RUN_SETTINGS, ...settingsIn('Gateway'), 'parallel', ...POD_SETTINGS],
  options: ['task', ...TASK_OPTIONS],
  mostOperands: Infinity,
  completes: ['workspaces'],
  run,
};

async function run(invocation: Invocation): Promise<number> {
  // A faulty setting is refused before a service starts.
  gatewaySettings(invocation.options);
  if (wantsTasks(invocation.options)) requireService(invocation.options);
  const token = await readGatewayToken();
  // The service takes this process's variables for its sessions, so Codex and its commands would inherit the token.
  Reflect.deleteProperty(process.env, GATEWAY_TOKEN_VARIABLE);
  return runHosted<GatewayState>(invocation, { name: 'serve', state: { token }, carriesOn: true });
}
