import { existsSync, rmSync, statSync } from 'node:fs';
import { downloadResumably, fetchJson } from '../http/download.ts';
import { onHub } from '../http/hub.ts';
import { withProgress } from '../system/dialog.ts';
import { digestOf, digestOfFile } from '../system/digest.ts';
import { Failure, hasCode, messageOf, usageFailure } from '../system/errors.ts';
import { fieldsOf, objectsOf } from '../system/fields.ts';
import { listFolder, readUpTo } from '../system/files.ts';
import { cachePath } from '../system/paths.ts';
import { MODELS, PINNED, VOICE_MODEL } from './models.ts';
import path from 'node:path';

export interface WhisperModel {
  name: string;
  /** The file's name in our cache and in the volume. */
  filename: string;
  /** The user's own file. A model without one is downloaded. */
  file?: string;
}

export const OWN_MODEL_PREFIX = 'own-';
const GGML_MAGIC = 'lmgg';
const LIMIT_BYTES = 4 * 2 ** 30;
const LISTING_MS = 30_000;

export const modelFolder = (): string => cachePath('whisper');

/** The model with this published name or absolute path. */
export function modelOf(given: string): WhisperModel {
  if (path.isAbsolute(given)) return ownModel(given);
  if (MODELS.includes(given)) return published(given);
  throw usageFailure(`There is no Whisper model "${given}".`, `Give a ggml file, or one of: ${MODELS.join(', ')}.`);
}

/** The voice detection model. Nothing is downloaded for the user's own model: one must lie beside it, if any. */
export function voiceModelFor({ file }: WhisperModel): WhisperModel | undefined {
  if (!file) return published(VOICE_MODEL);
  const beside = listFolder(path.dirname(file)).findLast((other) => /\/ggml-silero-[^/]*\.bin$/.test(other));
  return beside ? ownModel(beside) : undefined;
}

/** Where the model is on the host, or would be once downloaded. */
export function hostFileOf({ file, filename }: WhisperModel): string {
  return file ?? path.join(modelFolder(), filename);
}

/** Gives the model's file on the host. A download gets its name only once it has been verified. */
export async function fetchModel(model: WhisperModel): Promise<string> {
  const file = hostFileOf(model);
  if (existsSync(file)) return file;
  try {
    await withProgress(`Downloading the model ${model.name}`, async (progress) => {
      const hex = await checksumOf(model);
      const resource = { ...onHub(`${repositoryOf(model)}/resolve/main/${model.filename}`), limitBytes: LIMIT_BYTES };
      await downloadResumably(resource, { algorithm: 'sha256', hex }, file, progress);
    });
    return file;
  } catch (cause) {
    if (!hasCode(cause, 'network', 'not-found')) throw cause;
    const fix = 'Check your connection and proxy, name a mirror in HF_ENDPOINT, or give --model a ggml file.';
    throw new Failure('network', messageOf(cause), { fix, cause });
  }
}

/** The SHA-256 that a published model must have. */
export async function checksumOf(model: WhisperModel): Promise<string> {
  const pinned = PINNED[model.name];
  if (pinned) return pinned;
  const listing = await fetchJson(onHub(`api/models/${repositoryOf(model)}/tree/main`), LISTING_MS);
  const { oid } = fieldsOf(objectsOf(listing).find((entry) => entry.path === model.filename)?.lfs);
  if (oid && typeof oid === 'string') return oid;
  throw new Failure('no-checksum', `The hub lists no checksum for ${model.filename}, so it was not downloaded.`, {
    fix: 'Check HF_ENDPOINT, or choose another model.',
  });
}

/** Removes the host's copy of a published model if it has another checksum, and says whether it did. */
export async function discardFromHost({ filename }: WhisperModel, checksum: string): Promise<boolean> {
  const file = path.join(modelFolder(), filename);
  if (!existsSync(file) || (await digestOfFile(file)) === checksum) return false;
  rmSync(file);
  return true;
}

function repositoryOf({ name }: WhisperModel): string {
  return name === VOICE_MODEL ? 'ggml-org/whisper-vad' : 'ggerganov/whisper.cpp';
}

function published(name: string): WhisperModel {
  return { name, filename: `ggml-${name}.bin` };
}

function ownModel(file: string): WhisperModel {
  const fix = "Give a model in whisper.cpp's format, such as ggml-small.bin.";
  let start: Buffer;
  try {
    start = readUpTo(file, GGML_MAGIC.length);
  } catch (error) {
    throw usageFailure(`Cannot read the model ${file}: ${messageOf(error)}`, fix);
  }
  if (start.toString() !== GGML_MAGIC) throw usageFailure(`${file} is not a ggml model.`, fix);
  const { size, mtimeMs } = statSync(file);
  const name = path.basename(file).replaceAll(/^ggml-|\.bin$/gi, '') || 'own';
  return { name, file, filename: `${OWN_MODEL_PREFIX}${digestOf([file, size, mtimeMs])}.bin` };
}
