import { sortCodexArguments } from '../../codex/arguments.ts';
import { serveGateway } from '../../gateway/server.ts';
import { gatewaySettings } from '../../gateway/settings.ts';
import type { GatewayToken } from '../../gateway/token.ts';
import { gatewaySourceOf, type ServedWorkspace } from '../../gateway/workspaces.ts';
import { launchOf, taskLaunchOf } from '../../session/launch.ts';
import { type Automation, prepareWorker } from '../../session/worker.ts';
import { caller } from '../../system/caller.ts';
import { note, warn } from '../../system/dialog.ts';
import { findStart } from '../../tasks/create.ts';
import { requireCheckout } from '../../tasks/plan.ts';
import { type CommandLine, specOf } from '../command.ts';
import { printAsIs } from '../output.ts';
import { wishesOf } from '../task/wishes.ts';
import { wakeService, wantsTasks } from './tasks.ts';
import type { HostedInvocation, Started } from './work.ts';

/** What clients of gateways that serve one mounted folder call it. */
const ONLY_WORKSPACE = '/workspace';

type Launches = Map<string, Pick<ServedWorkspace, 'launch' | 'taskTemplate'>>;

export interface GatewayState {
  token: GatewayToken;
  /** Set once it has listened. */
  earlier?: { served: ServedWorkspace[]; port: number };
}

/** A gateway that goes on in a new service keeps its port, and asks nothing again. */
export async function start(invocation: HostedInvocation, state: GatewayState): Promise<Started<GatewayState>> {
  const { options, host, cleanup, wasKilled } = invocation;
  const { token, earlier } = state;
  const settings = { ...gatewaySettings(options), ...(earlier && { port: earlier.port }) };
  const automation = prepareWorker(host, options, cleanup, { adopts: ({ source }) => sources.includes(source) });
  const { worker } = automation;
  const served = earlier?.served ?? (await openAll(await launchesOf(invocation), automation));
  const sources: string[] = served.map(({ launch }) => gatewaySourceOf(launch));
  for (const { launch } of served) worker.bridges.hold(launch);
  const { url, port, isLoopback } = await serveGateway(
    { worker, served, settings, token: token.value, onTask: wakeService },
    cleanup,
    wasKilled,
  );
  worker.start();
  if (!isLoopback) warn('Other machines can reach the gateway, and its token travels unencrypted. Put TLS in front.');
  note(`Serving ${served.map(({ launch }) => launch.name).join(', ')}. The token is in ${token.location}.`);
  if (!earlier) printAsIs(url);
  return { state: { token, earlier: { served, port } }, ended: new Promise(() => undefined) };
}

/** The launches of each workspace, by the word that named it. */
async function launchesOf({ options, typed, operands, rest }: CommandLine): Promise<Launches> {
  const extra = options['gateway-extra-args']?.match(/\S+/g) ?? [];
  const { settings, typed: given } = specOf({ options, typed, rest: [...extra, ...rest] });
  const model =
    sortCodexArguments(settings['codex-arg'] ?? []).model ??
    typed.model ??
    options['gateway-default-model'] ??
    options.model;
  const isOwnNamed = operands.length === 0 || typed.workspace !== undefined || options.worktree !== undefined;
  const wishes = wantsTasks(options) ? wishesOf(options) : undefined;
  const launches: Launches = new Map();
  for (const workspace of [...(isOwnNamed ? [options.workspace] : []), ...operands]) {
    const spec = { settings: { ...settings, workspace, model }, typed: given };
    const taskTemplate = wishes && (await taskLaunchOf(spec, wishes));
    if (taskTemplate) await findStart(requireCheckout(taskTemplate.request.workspace ?? ''), wishes.from);
    launches.set(workspace ?? caller().cwd(), { launch: await launchOf(spec), taskTemplate });
  }
  return launches;
}

/** Opens one workspace at a time, since each may have questions. */
async function openAll(launches: Launches, automation: Automation): Promise<ServedWorkspace[]> {
  const served = new Map<string, ServedWorkspace>();
  for (const [word, { launch, taskTemplate }] of launches) {
    served.get(launch.key)?.aliases.push(word);
    if (served.has(launch.key)) continue;
    const { directory, workspace } = (await automation.warmUp(launch)).bridge.remote;
    served.set(launch.key, {
      launch,
      taskTemplate,
      directory,
      aliases: [word, workspace.hostFolder ?? word, ...(launches.size === 1 ? [ONLY_WORKSPACE] : [])],
    });
  }
  return [...served.values()];
}
