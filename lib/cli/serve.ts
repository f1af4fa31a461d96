import { sortCodexArguments } from '../codex/arguments.ts';
import { serveGateway } from '../gateway/server.ts';
import { gatewaySettings } from '../gateway/settings.ts';
import { GATEWAY_TOKEN_VARIABLE, readGatewayToken } from '../gateway/token.ts';
import { gatewaySourceOf, type ServedWorkspace } from '../gateway/workspaces.ts';
import type { Launch } from '../runs/run.ts';
import { launchOf } from '../session/launch.ts';
import { type Automation, prepareWorker } from '../session/worker.ts';
import { settingsIn } from '../settings/table.ts';
import { RUN_SETTINGS } from '../settings/uses.ts';
import { note, warn } from '../system/dialog.ts';
import { type Definition, type Invocation, specOf } from './command.ts';
import { printAsIs } from './output.ts';

/** What clients of gateways that serve one mounted folder call it. */
const ONLY_WORKSPACE = '/workspace';

export const command: Definition = {
  settings: [...RUN_SETTINGS, ...settingsIn('Gateway'), 'parallel'],
  mostOperands: Infinity,
  completes: ['workspaces'],
  run,
};

async function run(invocation: Invocation): Promise<number> {
  const { options, cleanup } = invocation;
  const settings = gatewaySettings(options);
  const token = await readGatewayToken();
  // Codex and its commands would inherit the token.
  Reflect.deleteProperty(process.env, GATEWAY_TOKEN_VARIABLE);
  const launches = await launchesOf(invocation);
  const sources = [...launches.values()].map(gatewaySourceOf);

  const automation = prepareWorker(options, ({ source }) => sources.includes(source), cleanup);
  const { worker } = automation;
  const served = await openAll(launches, automation);
  const { url, isLoopback } = await serveGateway({ worker, served, settings, token: token.value }, cleanup);
  worker.start();
  if (!isLoopback) warn('Other machines can reach the gateway, and its token travels unencrypted. Put TLS in front.');
  note(`Serving ${served.map(({ launch }) => launch.name).join(', ')}. The token is in ${token.location}.`);
  printAsIs(url);
  return new Promise<number>(() => undefined);
}

/** The launch of each workspace, by the word that named it. */
async function launchesOf({ options, typed, operands, rest }: Invocation): Promise<Map<string, Launch>> {
  const extra = options['gateway-extra-args']?.match(/\S+/g) ?? [];
  const { settings, typed: given } = specOf({ options, typed, rest: [...extra, ...rest] });
  const model =
    sortCodexArguments(settings['codex-arg'] ?? []).model ??
    typed.model ??
    options['gateway-default-model'] ??
    options.model;
  const isOwnNamed = operands.length === 0 || typed.workspace !== undefined || options.worktree !== undefined;
  const launches = new Map<string, Launch>();
  for (const workspace of [...(isOwnNamed ? [options.workspace] : []), ...operands])
    launches.set(
      workspace ?? process.cwd(),
      await launchOf({ settings: { ...settings, workspace, model }, typed: given }),
    );
  return launches;
}

/** Opens one workspace at a time, since each may have questions. */
async function openAll(launches: Map<string, Launch>, automation: Automation): Promise<ServedWorkspace[]> {
  const served = new Map<string, ServedWorkspace>();
  for (const [word, launch] of launches) {
    served.get(launch.key)?.aliases.push(word);
    if (served.has(launch.key)) continue;
    await automation.warmUp(launch);
    const { directory, workspace } = await automation.worker.pool.use(launch, ({ bridge }) =>
      Promise.resolve(bridge.remote),
    );
    served.set(launch.key, {
      launch,
      directory,
      aliases: [word, workspace.hostFolder ?? word, ...(launches.size === 1 ? [ONLY_WORKSPACE] : [])],
    });
  }
  return [...served.values()];
}
