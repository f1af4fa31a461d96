import type { Container, ContainerDetails, Labels } from './engine.ts';
import { hostSource, withHostPaths } from './host-paths.ts';

/** How Docker and Podman describe a container in a list. */
export interface ListReport {
  Id: string;
  State: string;
  Labels: Labels | null;
  Mounts: { Type: string; Source: string; Destination: string; RW: boolean }[] | null;
}

/** How Docker and Podman describe a container that is inspected. */
export interface InspectReport extends Pick<ListReport, 'Id' | 'Mounts'> {
  Name: string;
  State: { Status: string };
  Config: { Labels: Labels | null; Env: string[] | null; WorkingDir: string };
}

export interface ImageReport {
  Id: string;
  Config?: { Labels?: Labels | null } | null;
}

/** A remote engine's mounts never count as unresolved, since their sources are not on this machine. */
export function fromListReport({ Id, State, Labels, Mounts }: ListReport, isLocal: boolean): Container {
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
  return { id: Id, state: State, labels: withHostPaths(labels), writtenLabels: labels, binds, volumeTargets };
}

export function fromInspectReport(
  { Id, Name, State, Config, Mounts }: InspectReport,
  isLocal: boolean,
): ContainerDetails {
  return {
    ...fromListReport({ Id, State: State.Status, Labels: Config.Labels, Mounts }, isLocal),
    name: Name.replace(/^\//, ''),
    environment: parseEnvironment(Config.Env ?? []),
    directory: Config.WorkingDir || '/',
  };
}

export function parseEnvironment(entries: string[]): Record<string, string> {
  return Object.fromEntries(entries.map((entry) => [entry.replace(/=.*/s, ''), entry.replace(/^[^=]*=?/, '')]));
}
