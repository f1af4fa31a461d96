import type { Engine } from '../../../engines/engine.ts';
import type { Volume } from '../../../engines/spec.ts';
import type { CopyMounts } from './mounts.ts';

export interface EngineSite {
  engine: Engine;
  /** The engine sees this machine's files. */
  isLocal: boolean;
}

/** A task's containers, which exist and have not been started. */
export interface Created {
  /** The container that Codex works in, and where it has the copy. */
  id: string;
  top: string;
  directory: string;
  /** That container's volumes, which its user is to own. */
  volumes: Volume[];
  /** The symbolic links into the copy, by the id of the container that gets them. */
  links: Map<string, CopyMounts['links']>;
  dropped: string[];
  /** The copy is filled before the start, since a container may read it at once or may lack the right to `chown` it. */
  needsFilesFirst: boolean;
  start(): Promise<void>;
}
