import type { Container, ContainerDetails, Labels, PublishedPort } from './engine.ts';
import { hostSource, withHostPaths } from './host-paths.ts';

/** How Docker and Podman describe a container in a list. */
export interface ListReport {
  Id: string;
  Names?: string[] | null;
  ImageID?: string;
  Ports?: { IP?: string; PublicPort?: number; PrivatePort: number; Type: string }[] | null;
  State: string;
  Labels: Labels | null;
  Mounts: { Type: string; Source: string; Destination: string; RW: boolean }[] | null;
}

/** How Docker and Podman describe a container that is inspected. */
export interface InspectReport extends Pick<ListReport, 'Id' | 'Mounts'> {
  Name: string;
  Image?: string;
  NetworkSettings?: { Ports?: Record<string, { HostIp: string; HostPort: string }[] | null> | null };
  State: { Status: string };
  Config: { Labels: Labels | null; Env: string[] | null; WorkingDir: string };
}

export interface ImageReport {
  Id: string;
  Config?: { Labels?: Labels | null; User?: string } | null;
}

/** A remote engine's mounts never count as unresolved, since their sources are not on this machine. */
export function fromListReport(report: ListReport, isLocal: boolean): Container {
  const { Id, Names, ImageID, Ports, State, Labels, Mounts } = report;
  const labels = Labels ?? {};
  const binds = (Mounts ?? [])
    .filter((mount) => mount.Type === 'bind')
    .map((mount) => ({
      ...hostSource(mount.Source, labels),
      ...(!isLocal && { isUnresolved: undefined }),
      target: mount.Destination,
      isReadOnly: !mount.RW,
    }));
  const volumeTargets = (Mounts ?? []).flatMap((mount) => (mount.Type === 'bind' ? [] : mount.Destination));
  const ports = (Ports ?? []).flatMap(({ IP, PublicPort, PrivatePort, Type }): PublishedPort[] =>
    PublicPort ? [{ address: IP || '0.0.0.0', hostPort: PublicPort, port: PrivatePort, protocol: Type }] : [],
  );
  // A container that another links to also has names such as `/other/alias`.
  const name = Names?.map((one) => one.replace(/^\//, '')).find((one) => !one.includes('/')) ?? Id.slice(0, 12);
  const identity = { id: Id, name, imageId: ImageID };
  return {
    ...identity,
    state: State,
    labels: withHostPaths(labels),
    writtenLabels: labels,
    binds,
    volumeTargets,
    ports,
  };
}

export function fromInspectReport(
  { Id, Name, Image, State, Config, Mounts, NetworkSettings }: InspectReport,
  isLocal: boolean,
): ContainerDetails {
  const Ports = Object.entries(NetworkSettings?.Ports ?? {}).flatMap(([port, bindings]) =>
    (bindings ?? []).map(({ HostIp, HostPort }) => ({
      IP: HostIp,
      PublicPort: Number(HostPort),
      PrivatePort: Number.parseInt(port),
      Type: port.split('/')[1] ?? 'tcp',
    })),
  );
  const listed = { Id, Names: [Name], ImageID: Image, Ports, State: State.Status, Labels: Config.Labels, Mounts };
  return {
    ...fromListReport(listed, isLocal),
    environment: parseEnvironment(Config.Env ?? []),
    directory: Config.WorkingDir || '/',
  };
}

export function parseEnvironment(entries: string[]): Record<string, string> {
  return Object.fromEntries(entries.map((entry) => [entry.replace(/=.*/s, ''), entry.replace(/^[^=]*=?/, '')]));
}
