import { existsSync, realpathSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { digestOfFile } from '../../system/digest.ts';
import { Failure } from '../../system/errors.ts';
import type { Fields } from '../../system/fields.ts';
import { listFolder } from '../../system/files.ts';
import { isWithin } from '../../system/paths.ts';
import { chooseEncoder, chosenEncoder } from './encoder.ts';
import { type Pool, readTrainingFile, writeTrainingFile } from './pool.ts';
import path from 'node:path';

const WEIGHTS = 'model.safetensors';
const SHORTEST_ID = 4;

/** A memory checkpoint, in the form that Remory keeps in `versions/`. */
export interface Checkpoint {
  /** The SHA-256 of its weights. */
  id: string;
  path: string;
  /** Remory's digest of its configuration. */
  compatible: unknown;
  label: string;
  step: number | null;
  /** In seconds. */
  created: number;
  validation: unknown;
}

export interface ListedCheckpoint {
  checkpoint: Checkpoint;
  /** What `load` takes: `base`, or the name of its folder. */
  name: string;
  isChosen: boolean;
}

/** The checkpoints that the service would accept: the newest first, and its own last. */
export function listCheckpoints(pool: Pool): ListedCheckpoint[] {
  const base = readCheckpoint(pool.base);
  if (!base) {
    throw new Failure('training-folder-unseen', `This machine cannot see the service's checkpoint, ${pool.base}.`, {
      fix: "Run this on the service's machine, or mount that folder here at the same path.",
    });
  }
  const parent = path.join(realpathSync(pool.root), 'checkpoints');
  const seen = new Set([base.checkpoint.id]);
  const trained = listFolder(parent).flatMap((folder) => {
    const name = path.basename(folder);
    // The trainer writes under a hidden name, and renames the folder when it is whole.
    const found = name.startsWith('.') ? undefined : readCheckpoint(path.join(folder, 'serving'));
    if (!found || !isWithin(parent, found.checkpoint.path) || seen.has(found.checkpoint.id)) return [];
    // The service has checked the base's digest, so an equal configuration with an equal digest is sound too.
    const { checkpoint, config } = found;
    if (checkpoint.compatible !== base.checkpoint.compatible || !isDeepStrictEqual(config, base.config)) return [];
    seen.add(checkpoint.id);
    return [{ name, checkpoint }];
  });
  trained.sort((one, other) => other.checkpoint.created - one.checkpoint.created);
  const chosen = chosenEncoder(pool.info) ?? base.checkpoint.id;
  return [...trained, { name: 'base', checkpoint: base.checkpoint }].map((listed) => ({
    ...listed,
    isChosen: listed.checkpoint.id === chosen,
  }));
}

/** Finds a checkpoint by its name, its label, the start of its id, or `latest`. */
export function findCheckpoint(all: ListedCheckpoint[], wanted: string): ListedCheckpoint {
  const text = wanted.trim().toLowerCase();
  const isMeant = ({ name, checkpoint: { id, label } }: ListedCheckpoint): boolean =>
    [name.toLowerCase(), label.toLowerCase()].includes(text) || (text.length >= SHORTEST_ID && id.startsWith(text));
  const [first, second] = text === 'latest' ? all.slice(0, 1) : all.filter(isMeant);
  if (first && !second) return first;
  throw new Failure('no-checkpoint', `${first ? 'More than one' : 'No usable'} checkpoint is called "${wanted}".`, {
    fix: 'Give base, latest, or an id from `remory status`. With no name, `remory load` offers a list.',
  });
}

/** Checks the weights, tells the service where they are, and only then makes them our choice. */
export async function loadCheckpoint(
  pool: Pool,
  { name, checkpoint }: ListedCheckpoint,
  signal: AbortSignal,
): Promise<void> {
  // The service has its own checkpoint loaded already, so going back to it always works.
  if (name === 'base') return chooseEncoder(pool.info, undefined);
  const file = path.join(checkpoint.path, WEIGHTS);
  if ((await digestOfFile(file, signal)) !== checkpoint.id) {
    throw new Failure('bad-checkpoint', `${file} does not match the checksum in its manifest.`, {
      fix: 'Nothing was changed. Choose another checkpoint.',
    });
  }
  writeTrainingFile(pool.root, `versions/${checkpoint.id}.json`, checkpoint);
  chooseEncoder(pool.info, checkpoint.id);
}

/** Undefined for a checkpoint that is incomplete or damaged, which must not hide the others. */
function readCheckpoint(folder: string): { checkpoint: Checkpoint; config: Fields } | undefined {
  try {
    const { safetensors_sha256: id, config_sha256: compatible } = readTrainingFile(folder, 'manifest.json');
    if (typeof id !== 'string' || !/^[\da-f]{64}$/.test(id) || !existsSync(path.join(folder, WEIGHTS))) return;
    const { label, step, created, validation = null } = readTrainingFile(folder, 'session-training.json');
    const checkpoint = {
      id,
      path: realpathSync(folder),
      compatible,
      label: typeof label === 'string' ? label : 'Released checkpoint',
      step: typeof step === 'number' ? step : null,
      created: typeof created === 'number' ? created : statSync(path.join(folder, 'manifest.json')).mtimeMs / 1000,
      validation,
    };
    return { checkpoint, config: readTrainingFile(folder, 'config.json') };
  } catch {
    return undefined;
  }
}
