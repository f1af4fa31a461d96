import type { CopySource } from '../git/copy/source.ts';

/** Where tasks run, as it was found when the user named it. It is stored as JSON, and holds no secret. */
export type Place = { name: string } & (
  | {
      kind: 'engine';
      engine: 'docker' | 'podman';
      /** The variables that select the engine, such as `DOCKER_HOST`. */
      variables: Record<string, string>;
      /** The engine sees this machine's files. */
      isLocal: boolean;
    }
  | {
      kind: 'account';
      address: string;
      folder: string;
      /** The user has agreed that commands may reach the account's files, as they do if Codex's sandbox cannot start. */
      mayLackSandbox?: boolean;
    }
  | { kind: 'devpod'; tool: string; provider: string }
  | ClusterPlace
);

/** A namespace of a Kubernetes cluster. */
export interface Cluster {
  context: string;
  namespace: string;
  /** The variables that lead kubectl to it. */
  variables: Record<string, string>;
}

export interface ClusterPlace extends Cluster {
  kind: 'cluster';
  name: string;
  /** The repository to which an image that has to be built is pushed. */
  registry?: string;
  /** The user's part of each pod, as its file was when they named it. */
  template?: Record<string, unknown>;
  templateFile?: string;
}

export type ClusterWishes = Pick<ClusterPlace, 'registry' | 'templateFile'>;

/** A task's own copy of the project, in a place. Nothing of the host is mounted there, and only commits come back. */
export interface CopyRequest {
  name: string;
  source: CopySource;
  place: Place;
  isGated: boolean;
}
