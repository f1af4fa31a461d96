import { sortCodexArguments } from '../codex/arguments.ts';
import { serveGateway } from '../gateway/server.ts';
import { type GatewaySettings, gatewaySettings } from '../gateway/settings.ts';
import { GATEWAY_TOKEN_VARIABLE, readGatewayToken } from '../gateway/token.ts';
import { gatewaySourceOf, type Served } from '../gateway/workspaces.ts';
import type { Launch } from '../runs/run.ts';
import type { Invocation } from '../settings/table.ts';
import { note, warn } from '../system/dialog.ts';
import { usageFailure } from '../system/errors.ts';
import { type Automation, launchOf, prepareWorker } from './automation.ts';
import { printAsIs } from './output.ts';
import { withScope } from './signals.ts';

/** What clients of gateways that serve one mounted folder call it. */
const ONLY_WORKSPACE = '/workspace';

export async function run(invocation: Invocation): Promise<number> {
  const { options } = invocation;
  const settings = gatewaySettings({ host: options['gateway-host'], port: options['gateway-port'] });
  const token = await readGatewayToken();
  // Codex and its commands would inherit the token.
  Reflect.deleteProperty(process.env, GATEWAY_TOKEN_VARIABLE);
  const launches = await launchesOf(invocation, settings);
  const sources = [...launches.values()].map(gatewaySourceOf);

  return withScope(async ({ cleanup }) => {
    const automation = prepareWorker(options, ({ source }) => sources.includes(source), cleanup);
    const { worker } = automation;
    const served = await openAll(launches, automation);
    const { url, isLoopback } = await serveGateway({ worker, served, settings, token: token.value }, cleanup);
    worker.start();
    if (!isLoopback) warn('Other machines can reach the gateway, and its token travels unencrypted. Put TLS in front.');
    note(`Serving ${served.map(({ launch }) => launch.name).join(', ')}. The token is in ${token.location}.`);
    printAsIs(url);
    return new Promise<number>(() => undefined);
  });
}

/** By the word that named each. */
async function launchesOf(
  { options, typed, operands, rest }: Invocation,
  settings: GatewaySettings,
): Promise<Map<string, Launch>> {
  const codexArgs = [...settings.codexArgs, ...rest];
  const model =
    modelIn([...(options['codex-arg'] ?? []), ...codexArgs]) ?? typed.model ?? settings.model ?? options.model;
  const isOwnNamed = operands.length === 0 || typed.workspace !== undefined || options.worktree !== undefined;
  const launches = new Map<string, Launch>();
  for (const workspace of [...(isOwnNamed ? [options.workspace] : []), ...operands]) {
    launches.set(
      workspace ?? process.cwd(),
      await launchOf({ options: { ...options, workspace, model }, rest: codexArgs }),
    );
  }
  return launches;
}

/** The gateway starts no `codex exec`, so of that command's own options only the model has a meaning. */
function modelIn(codexArgs: string[]): string | undefined {
  const { clientArgs } = sortCodexArguments(codexArgs);
  const unusable = clientArgs.find((argument) => !argument.startsWith('--model='));
  if (unusable === undefined) return clientArgs.at(-1)?.slice('--model='.length);
  throw usageFailure(
    `The gateway cannot pass ${unusable} to Codex.`,
    'It takes -c, --enable, --disable, --profile, --model, --sandbox, --ask-for-approval, --cd, --add-dir and --search.',
  );
}

/** One at a time, since each may have questions. */
async function openAll(launches: Map<string, Launch>, automation: Automation): Promise<Served[]> {
  const served = new Map<string, Served>();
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
