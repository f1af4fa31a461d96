import { statSync } from 'node:fs';
import path from 'node:path';
import { readStored, type StoredFormat, writeStored } from '../store/stored.ts';
import { hexDigest } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import { statePath } from '../system/paths.ts';
import type { Checkout } from './checkout.ts';
import type { Location } from './exchange/side.ts';

/** Where a container sees the objects that its git directory started with. */
export const SEED_TARGET = '/opt/codex-devpod-git';

/** The git directory that a checkout's containers have in place of the host's. */
export interface OwnGit {
  /** The checkout's top folder on the host. */
  top: string;
  /** Holds the git directory and the record of what has been exchanged. */
  folder: string;
  host: Location;
  workspace: Location;
}

/** The repository that an own git directory was made for. The checkout's `.git` file is not trusted again. */
export interface OwnGitOrigin extends Checkout {
  identity: string;
}

const FORMAT: StoredFormat<OwnGitOrigin> = {
  version: 1,
  isWhole: ({ top, gitDir, common }) => [top, gitDir, common].every((folder) => typeof folder === 'string'),
  fix: "Stop the project's containers and delete it. Their git directory is then set aside, and made anew.",
};

export function ownGitRoot(): string {
  return statePath('git-v1');
}

export function ownGitFolder(top: string): string {
  return path.join(ownGitRoot(), hexDigest(top, 16));
}

/** The two folders that a container mounts. The workspace can write `gitDir`, so nothing in it is trusted. */
export function partsOf(folder: string): { gitDir: string; seed: string } {
  return { gitDir: path.join(folder, 'git'), seed: path.join(folder, 'seed') };
}

export function readOrigin(folder: string): OwnGitOrigin | undefined {
  return readStored(path.join(folder, 'origin.json'), FORMAT);
}

export function writeOrigin(folder: string, checkout: Checkout): void {
  writeStored(path.join(folder, 'origin.json'), FORMAT, { ...checkout, identity: identityOf(checkout.gitDir) });
}

/** False once the host's git directory has been deleted or replaced, as by a new clone. */
export function isStillThere({ gitDir, identity }: OwnGitOrigin): boolean {
  return identityOf(gitDir) === identity;
}

/** Throws if the host's git directory was replaced. On Linux that ends the mount over it, and exposes the new one. */
export function requireOrigin(folder: string, name = 'the project'): OwnGitOrigin {
  const origin = readOrigin(folder);
  if (origin && isStillThere(origin)) return origin;
  const problem = `The git directory of ${origin?.top ?? name} has been replaced since its container started.`;
  throw new Failure('git-replaced', problem, { fix: 'Stop the container with `codex-devpod stop`, then try again.' });
}

/** Distinguishes a folder from a later one at the same path. */
export function identityOf(folder: string): string {
  const stats = statSync(folder, { throwIfNoEntry: false });
  return `${stats?.ino} ${stats?.birthtimeMs}`;
}

export function hostLocation({ gitDir, common, top }: Checkout): Location {
  return { gitDir, common, workTree: top };
}
