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
  /** Its volumes, which its user is to own. */
  volumes: Volume[];
  /** By container. */
  links: Map<string, CopyMounts['links']>;
  dropped: string[];
  /** What they start may read the project's files, or may not be able to give the volumes to its user. */
  needsFilesFirst: boolean;
  start(): Promise<void>;
}
