import { createHash } from 'node:crypto';
import { closeSync, createReadStream, existsSync, openSync, readSync, renameSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { download, fetchJson } from '../http/download.ts';
import { onHub } from '../http/hub.ts';
import { digestOf } from '../system/digest.ts';
import { Failure, hasCode, messageOf, usageFailure } from '../system/errors.ts';
import { listFolder, saving } from '../system/files.ts';
import { cachePath } from '../system/paths.ts';
import { MODELS, PINNED, REPOSITORIES, VOICE_MODEL } from './models.ts';
import type { Reporter } from './reporter.ts';

export interface Model {
  name: string;
  /** What it is called where we keep it. */
  filename: string;
  /** The user's own file. Without one, it is downloaded. */
  file?: string;
}

export const OWN_PREFIX = 'own-';
const GGML_MAGIC = 'lmgg';
const LIMIT_BYTES = 4 * 2 ** 30;
const LISTING_MS = 30_000;

export const modelFolder = (): string => cachePath('whisper');

/** From a published name or an absolute path. */
export function modelOf(given: string): Model {
  if (path.isAbsolute(given)) return ownModel(given);
  if (MODELS.includes(given)) return published(given);
  throw usageFailure(`There is no Whisper model "${given}".`, `Give a ggml file, or one of: ${MODELS.join(', ')}.`);
}

/** Nothing is downloaded for a model of the user's own: its voice model lies beside it, if it has one. */
export function voiceModelFor({ file }: Model): Model | undefined {
  if (!file) return published(VOICE_MODEL);
  const beside = listFolder(path.dirname(file)).findLast((other) => /\/ggml-silero-[^/]*\.bin$/.test(other));
  return beside ? ownModel(beside) : undefined;
}

/** Where the model is on the host, or would be once downloaded. */
export function hostFileOf({ file, filename }: Model): string {
  return file ?? path.join(modelFolder(), filename);
}

/** Gives the model's file on the host. A download gets its name only once it has been verified. */
export async function fetchModel(model: Model, reporter: Reporter): Promise<string> {
  const file = hostFileOf(model);
  if (existsSync(file)) return file;
  const draft = `${file}.part`;
  saving(draft, () => undefined);
  try {
    await reporter.withProgress(`Downloading the model ${model.name}`, async (progress) => {
      const hex = await checksumOf(model);
      const resource = { ...onHub(`${repositoryOf(model)}/resolve/main/${model.filename}`), limitBytes: LIMIT_BYTES };
      await download(resource, { algorithm: 'sha256', hex }, draft, (bytes, total) =>
        progress.update(`${Math.round(bytes / 1e6)}${total ? ` of ${Math.round(total / 1e6)}` : ''} MB`),
      );
    });
    renameSync(draft, file);
    return file;
  } catch (cause) {
    if (hasCode(cause, 'ENOSPC', 'EDQUOT')) {
      throw new Failure('unwritable-file', `There is no room for ${file}.`, { fix: 'Free some disk space.', cause });
    }
    if (!hasCode(cause, 'network', 'not-found')) throw cause;
    const fix = 'Check your connection and proxy, name a mirror in HF_ENDPOINT, or give --model a ggml file.';
    throw new Failure('network', messageOf(cause), { fix, cause });
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The SHA-256 that a published model must have. */
export async function checksumOf(model: Model): Promise<string> {
  return PINNED[model.name] ?? listedChecksum(repositoryOf(model), model.filename);
}

/** Removes the host's copy of a published model if it has another checksum, and says whether it did. */
export async function discardFromHost({ filename }: Model, checksum: string): Promise<boolean> {
  const file = path.join(modelFolder(), filename);
  if (!existsSync(file)) return false;
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  if (hash.digest('hex') === checksum) return false;
  rmSync(file);
  return true;
}

function repositoryOf({ name }: Model): string {
  return name === VOICE_MODEL ? REPOSITORIES.voice : REPOSITORIES.whisper;
}

function published(name: string): Model {
  return { name, filename: `ggml-${name}.bin` };
}

function ownModel(file: string): Model {
  const fix = "Give a model in whisper.cpp's format, such as ggml-small.bin.";
  const start = Buffer.alloc(GGML_MAGIC.length);
  try {
    const descriptor = openSync(file, 'r');
    try {
      readSync(descriptor, start);
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    throw usageFailure(`Cannot read the model ${file}: ${messageOf(error)}`, fix);
  }
  if (start.toString() !== GGML_MAGIC) throw usageFailure(`${file} is not a ggml model.`, fix);
  const { size, mtimeMs } = statSync(file);
  const name = path.basename(file).replaceAll(/^ggml-|\.bin$/gi, '') || 'own';
  return { name, file, filename: `${OWN_PREFIX}${digestOf([file, size, mtimeMs])}.bin` };
}

async function listedChecksum(repository: string, filename: string): Promise<string> {
  const listing = await fetchJson(onHub(`api/models/${repository}/tree/main`), LISTING_MS);
  const entries = [listing].flat() as ({ path?: string; lfs?: { oid?: string } } | null)[];
  const checksum = entries.find((entry) => entry?.path === filename)?.lfs?.oid;
  if (checksum) return checksum;
  throw new Failure('no-checksum', `The hub lists no checksum for ${filename}, so it was not downloaded.`, {
    fix: 'Check HF_ENDPOINT, or choose another model.',
  });
}
