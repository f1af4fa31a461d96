import { rmSync } from 'node:fs';
import { COMPOSE_PROJECT, type Container, type Engine } from '../../engines/engine.ts';
import type { EngineNetworks, NetworkEndpoint, NetworkReport } from '../../engines/networks.ts';
import { readStored, type StoredFormat, writeStored } from '../../store/stored.ts';
import { isFields } from '../../system/fields.ts';
import { statsOf } from '../../system/files.ts';
import { shown } from '../../system/printable.ts';
import { sealFile } from './gate-choice.ts';

// To seal a container is to take it off every network that leads out. The engine remembers that across restarts.

/** The networks that a container had, which it gets back with `--network default`. */
interface Seal {
  networks: Record<string, Partial<NetworkEndpoint>>;
}

const FORMAT: StoredFormat<Seal> = {
  version: 1,
  isWhole: ({ networks }) => isFields(networks),
  fix: 'Delete it, and run `codex-devpod rebuild`.',
};
const CLOSED_ENDING = '-gate';
const ENGINE_NETWORKS = ['none', 'bridge', 'default'];
/** With one of these, root in the container can leave its network namespace or get round a closed network. */
const ESCAPING = /^(CAP_)?(ALL|SYS_ADMIN|SYS_MODULE|SYS_RAWIO|NET_ADMIN|DAC_READ_SEARCH|BPF)$/i;
export const RAW_SOCKETS = /^(CAP_)?(ALL|NET_RAW)$/i;

export interface Obstacle {
  problem: string;
  /** A container that is made for the gate does not have it. */
  isCuredByRebuild?: boolean;
}

/** Why the gate could not hold this container, which comes first, and its Compose services. */
export async function findObstacle(networks: EngineNetworks, stack: Container[]): Promise<Obstacle | undefined> {
  const reports = await Promise.all(stack.map(({ id }) => networks.report(id)));
  const isShared = stack.length > 1;
  const hasResolver = isShared || !ENGINE_NETWORKS.includes(reports[0]?.HostConfig.NetworkMode ?? '');
  const problem =
    stack.map((container, index) => wayOutOf(container, reports[index] as NetworkReport, stack)).find(Boolean) ??
    (await networks.obstacle(hasResolver));
  if (problem) return { problem };
  // With raw sockets, root could hand the host forged packets on the network that the services share.
  if (!isShared || !reports.some(hasRawSockets)) return undefined;
  return { problem: 'its Compose services may use raw sockets (NET_RAW)', isCuredByRebuild: true };
}

export function wayOutOf(
  { name, binds }: Pick<Container, 'name' | 'binds'>,
  { HostConfig: { Privileged, CapAdd, PidMode, NetworkMode } }: Pick<NetworkReport, 'HostConfig'>,
  stack: Pick<Container, 'id' | 'name'>[],
): string | undefined {
  const isOutside = (mode: string): boolean =>
    mode === 'host' ||
    (mode.startsWith('container:') && !stack.some((one) => [one.id, one.name].includes(mode.slice(10))));
  const capability = CapAdd?.find((one) => ESCAPING.test(one));
  const socket = binds.find(
    ({ source }) => /\.sock$|^(\/var)?(\/run)?\/?$/.test(source) || statsOf(source)?.isSocket(),
  );
  const problem =
    (Privileged && 'is privileged') ||
    (capability && `has the capability ${capability}`) ||
    (isOutside(NetworkMode) && `shares the network of ${NetworkMode}`) ||
    (isOutside(PidMode) && `shares the processes of ${PidMode}`) ||
    (socket && `mounts ${socket.source}, where a program of the host may listen`);
  return problem ? shown(`${name} ${problem}`) : undefined;
}

function hasRawSockets({ HostConfig: { CapAdd, CapDrop } }: NetworkReport): boolean {
  const names = (list: string[] | null): boolean => list?.some((one) => RAW_SOCKETS.test(one)) ?? false;
  return names(CapAdd) || !names(CapDrop);
}

/** A lone container gets no network. Services get a closed twin of each of theirs, with the same names in it. */
export async function seal(networks: EngineNetworks, stack: Container[]): Promise<boolean> {
  let hasChanged = false;
  for (const { id, labels } of stack) {
    const present = await networksOf(networks, id);
    const record = readStored(sealFile(id), FORMAT);
    const stored = record?.networks ?? {};
    const closedFor = (network: string): string =>
      stack.length > 1 && network !== 'none' ? twinName(network, labels[COMPOSE_PROJECT]) : 'none';
    const closed = Object.keys(stored).map(closedFor);
    const open = Object.entries(present).filter(([network]) => network !== 'none' && !closed.includes(network));
    const original = { ...stored, ...Object.fromEntries(open) };
    // A service in another's network namespace has no network of its own, and counts as sealed all the same.
    if (open.length > 0 || !record) writeStored(sealFile(id), FORMAT, { networks: original });
    for (const [network] of open) await networks.disconnect(id, network);
    // The engine would give a container with no network at all its first one back at the next start.
    for (const [network, { Aliases }] of new Map(Object.entries(original).map(([one, at]) => [closedFor(one), at]))) {
      if (network in present) continue;
      if (network !== 'none')
        await networks.provideClosed(network, { [COMPOSE_PROJECT]: labels[COMPOSE_PROJECT] ?? '' });
      await networks.connect(id, network, network === 'none' ? {} : { Aliases });
    }
    hasChanged ||= open.length > 0;
  }
  return hasChanged;
}

/** Gives each sealed container the networks that it had. */
export async function unseal({ networks }: Engine, stack: Container[]): Promise<void> {
  for (const { id } of stack) {
    const stored = readStored(sealFile(id), FORMAT)?.networks;
    if (!stored || !networks) continue;
    const present = Object.keys(await networksOf(networks, id));
    const closed = Object.keys(stored).length > 0 ? present.filter((network) => !(network in stored)) : [];
    for (const network of closed) await networks.disconnect(id, network);
    for (const [network, endpoint] of Object.entries(stored))
      if (!present.includes(network)) await networks.connect(id, network, endpoint);
    rmSync(sealFile(id), { force: true });
  }
}

/** `down` removes the networks whose names begin with their Compose project's. */
function twinName(network: string, project = ''): string {
  return `${network.startsWith(`${project}_`) ? '' : `${project}_`}${network}${CLOSED_ENDING}`;
}

async function networksOf(networks: EngineNetworks, id: string): Promise<Seal['networks']> {
  const found = Object.entries((await networks.report(id)).NetworkSettings.Networks ?? {});
  return Object.fromEntries(found.map(([name, { Aliases, IPAMConfig }]) => [name, { Aliases, IPAMConfig }]));
}
