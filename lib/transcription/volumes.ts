import { createReadStream, existsSync, rmSync, statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { withProgress } from '../system/dialog.ts';
import type { ModelStore } from './backend.ts';
import { CONFINED, INSIDE } from './container-options.ts';
import { askEngine, type EngineAddress, resourceNames } from './engine-command.ts';
import { discardFromHost, fetchModel, hostFileOf, OWN_MODEL_PREFIX, type WhisperModel } from './model-files.ts';
import { tokenFile } from './record.ts';

/** The token lies in the models' volume, which the worker cannot write to. */
export const TOKEN_INSIDE = `${INSIDE.models}/token`;

const OPEN = `umask 077 && cat >token && rm -f part && find ${INSIDE.bakedModels} ${INSIDE.models} -name '*.bin'`;
// A copy that was cut short ends like any other, so its size is checked.
const STORE = 'cat >part && [ "$(wc -c <part)" -eq "$2" ] && sync part && mv part "$1"';
const DISCARD = '[ ! -f "$1" ] || [ "$(sha256sum <"$1")" = "$2  -" ] || { rm "$1" && echo removed; }';
const MEASURE = `find . -type f ! -name token -printf '%s\\n'`;

/** Copies the token in. Models are fetched on the host and streamed in, so the container needs no route out. */
export async function openVolume(at: EngineAddress, image: string): Promise<ModelStore> {
  const present = new Set((await inVolume(at, image, [OPEN], createReadStream(tokenFile()))).split('\n'));
  const find = ({ filename }: WhisperModel): string | undefined =>
    [...present].find((file) => file.endsWith(`/${filename}`));
  const used = new Set<string>();

  // Copies of the user's own files would pile up, and are quickly made again.
  async function removeUnusedCopies(): Promise<void> {
    const unused = [...present].filter((file) => file.includes(`/${OWN_MODEL_PREFIX}`) && !used.has(file));
    if (unused.length > 0) await inVolume(at, image, ['rm -f "$@"', ...unused]);
    for (const file of unused) present.delete(file);
  }

  async function store(model: WhisperModel): Promise<string> {
    const wasOnHost = existsSync(hostFileOf(model));
    const source = await fetchModel(model);
    if (model.file) await removeUnusedCopies();
    await withProgress(`Copying ${model.name} into the transcriber's volume`, () =>
      inVolume(at, image, [STORE, model.filename, String(statSync(source).size)], createReadStream(source)),
    );
    if (!wasOnHost) rmSync(source);
    return `${INSIDE.models}/${model.filename}`;
  }

  return {
    hasModel: (model) => find(model) !== undefined,
    async provideModel(model) {
      const file = find(model) ?? (await store(model));
      for (const files of [present, used]) files.add(file);
      return file;
    },
    async discardIfDamaged(model, checksum) {
      if (!(await inVolume(at, image, [DISCARD, model.filename, checksum])).includes('removed')) return false;
      present.delete(`${INSIDE.models}/${model.filename}`);
      await discardFromHost(model, checksum);
      return true;
    },
  };
}

/** Removes the volume's models, and gives their size. A dry run only measures them. */
export async function emptyVolume(at: EngineAddress, image: string, isDryRun: boolean): Promise<number> {
  const sizes = await inVolume(at, image, [isDryRun ? MEASURE : `${MEASURE} -delete`]);
  return sizes.split('\n').reduce((sum, size) => sum + Number(size), 0);
}

function inVolume(
  at: EngineAddress,
  image: string,
  [script, ...args]: [string, ...string[]],
  input?: Readable,
): Promise<string> {
  const volume = [`--volume=${resourceNames().models}:${INSIDE.models}`, `--workdir=${INSIDE.models}`];
  const options = ['--rm', '--interactive', '--network=none', ...CONFINED, ...volume, '--entrypoint=sh'];
  return askEngine(at, ['run', ...options, image, '-c', script, 'sh', ...args], input);
}
