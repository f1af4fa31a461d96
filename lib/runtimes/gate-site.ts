import type { Container, Engine } from '../engines/engine.ts';
import type { EngineNetworks, NetworkReport } from '../engines/networks.ts';
import { digestOf } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import type { GateSite } from '../workspace/gate-site.ts';

export function cannotGate(name: string, obstacle: string, fix = 'Use Docker, or add --network default.'): Failure {
  return new Failure('unsupported', `The network gate cannot hold ${name}: ${obstacle}.`, { fix });
}

export const ONLY_DOCKER = 'it needs Docker';

/** `stack` gives the containers whose names the gate's DNS server should know. */
export async function gateSiteOf(
  engine: Engine,
  networks: EngineNetworks,
  { id }: Container,
  stack: () => Promise<Container[]> = () => Promise.resolve([]),
): Promise<GateSite> {
  const own = await networks.report(id);
  const mode = own.HostConfig.NetworkMode;
  // A Compose service can live in another's network namespace.
  const holder = mode.startsWith('container:') ? await networks.report(mode.slice('container:'.length)) : own;
  const endpoints = Object.entries(holder.NetworkSettings.Networks ?? {}).filter(([, { IPAddress }]) => IPAddress);
  const siteId = digestOf([holder.Id, holder.State.StartedAt]);
  const sidecarName = `codex-devpod-gate-${siteId}`;
  const addressesIn = ({ Name, NetworkSettings }: NetworkReport, name: string): string[] =>
    endpoints.flatMap(([network]) => {
      const { Aliases, IPAddress } = NetworkSettings.Networks?.[network] ?? {};
      const names = [Name.slice(1), ...(Aliases ?? [])].map((one) => one.toLowerCase());
      return IPAddress && names.includes(name) ? [IPAddress] : [];
    });
  return {
    id: siteId,
    hostname: own.Config.Hostname.toLowerCase(),
    imageId: own.Image,
    subnets: endpoints.map(([, { IPAddress, IPPrefixLen }]) => `${IPAddress}/${IPPrefixLen}`),
    addressesOf: recently(async () => Promise.all((await stack()).map((one) => networks.report(one.id))), addressesIn),
    pristine: networks.helperLink({ image: own.Image, serves: id }),
    asRoot: networks.rootLink(id),
    sidecar: (image) => networks.helperLink({ image, serves: id, name: sidecarName, beside: holder.Id }),
    removeSidecar: () => engine.remove(sidecarName),
    async provideImage(image) {
      if (await engine.imageId(image)) return;
      const { runEngine } = await import('./managed/image.ts');
      const fix = 'Pull it yourself, or name another image that has Perl with --gate-image.';
      await runEngine(engine, engine.imageCommands.pull(image, undefined), `Pulling ${image} for the gate`, fix);
    },
  };
}

/** How long the engine's reports are reused. It is short, since a service gets a new address when it restarts. */
const FRESH_MS = 1000;

function recently(
  load: () => Promise<NetworkReport[]>,
  addressesIn: (report: NetworkReport, name: string) => string[],
): GateSite['addressesOf'] {
  let latest: { until: number; reports: Promise<NetworkReport[]> } | undefined;
  return async (name) => {
    if (!latest || performance.now() > latest.until) latest = { until: performance.now() + FRESH_MS, reports: load() };
    return (await latest.reports).flatMap((report) => addressesIn(report, name));
  };
}
