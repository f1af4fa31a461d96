import { createReadStream, statSync } from 'node:fs';
import path from 'node:path';
import { type Format, LIMITS } from '../../../gpu-worker/api.ts';
import { Failure, hasCode, messageOf, usageFailure } from '../../system/errors.ts';
import type { AudioUpload } from '../../transcription/client.ts';
import { confinedPath } from '../../workspace/host-paths.ts';

const STDIN = '-';
const EXTENSIONS: Record<Format, string> = { text: 'txt', json: 'json', srt: 'srt', vtt: 'vtt', report: 'report.txt' };

const nameOf = (file: string): string => (file === STDIN ? 'stdin' : path.basename(file));

export function openRecording(file: string): AudioUpload {
  // The file may have become a link since `checkRecording`.
  if (file !== STDIN) confinedPath(file);
  return { name: nameOf(file), audio: file === STDIN ? process.stdin : createReadStream(file) };
}

/** Checks what needs no worker, so that a mistyped name starts nothing. */
export function checkRecording(file: string): void {
  const refuse = (problem: string, fix: string): never => {
    throw new Failure('bad-recording', problem, { fix });
  };
  if (file === STDIN) {
    if (process.stdin.isTTY) refuse('Nothing is piped in.', 'Pipe a recording in, or name its file.');
    return;
  }
  confinedPath(file);
  let stats;
  try {
    stats = statSync(file);
  } catch (error) {
    return refuse(hasCode(error, 'ENOENT') ? 'There is no such file.' : messageOf(error), 'Check its name.');
  }
  if (stats.isDirectory()) refuse('It is a folder.', `Name its files, as in ${path.join(file, '*.wav')}.`);
  if (stats.isFile() && stats.size === 0) refuse('It is empty.', 'Give a recording.');
  if (stats.size > LIMITS.uploadBytes) {
    refuse(`It is larger than ${LIMITS.uploadBytes / 2 ** 30} GiB.`, 'Split it, or convert it to FLAC or Opus.');
  }
}

/** Where each transcript goes: `a.wav` gives `a.txt`, or `a.wav.txt` if there is an `a.mp3` too. */
export function outputFiles(files: string[], folder: string, format: Format): Map<string, string> {
  // Some file systems see no difference in letter case or in how accents are stored.
  const keyOf = (name: string): string => name.normalize().toLowerCase();
  const stemOf = (file: string): string => path.parse(nameOf(file)).name;
  const stems = new Map<string, number>();
  for (const stem of files.map(stemOf).map(keyOf)) stems.set(stem, (stems.get(stem) ?? 0) + 1);

  const owners = new Map(files.map((file) => [keyOf(path.resolve(file)), file]));
  const outputOf = (file: string): string => {
    const stem = stems.get(keyOf(stemOf(file))) === 1 ? stemOf(file) : nameOf(file);
    const output = path.join(folder, `${stem}.${EXTENSIONS[format]}`);
    const owner = owners.get(keyOf(path.resolve(output)));
    if (owner !== undefined) {
      throw usageFailure(
        `The transcript of ${file} would be ${output}, which ${owner} needs too.`,
        'Transcribe them separately, each with an --output of its own.',
      );
    }
    owners.set(keyOf(path.resolve(output)), file);
    return output;
  };
  return new Map(files.map((file) => [file, outputOf(file)]));
}
