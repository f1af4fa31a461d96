import { createWriteStream } from 'node:fs';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { finished, pipeline } from 'node:stream/promises';
import { withDeadline } from '../lib/system/deadline.ts';
import { Failure } from '../lib/system/errors.ts';
import { startTethered } from '../lib/system/tether.ts';
import { LIMITS } from './api.ts';
import { requireProgram } from './programs.ts';
import { SAMPLE_RATE, WAV_HEADER_BYTES, wavHeader } from './wav.ts';

/** A recording's track on disk, as the samples that Whisper takes. */
export interface Audio {
  sampleCount: number;
  read(from: number, count: number): Promise<Int16Array>;
}

// Formats that hold their own sound. Left out are playlists and scripts, which name other files and addresses.
const CONTAINERS = `aa aac ac3 act aiff amr amrnb amrwb ape asf au avi caf codec2 dsf dss dts dtshd dv eac3 flac flv gsm
  iff ilbc ircam loas matroska mlp mmf mov mp3 mpc mpc8 mpeg mpegts mxf nistsphere nut ogg oma pvf qcp rm shn sox spdif
  tak truehd tta voc w64 wav wtv wv xwma`.split(/\s+/);

const DECODE_LIMIT_MINUTES = 30;

/** Lends the tracks of any audio or video file that can be decoded, the default one first. Decoding uses `scratchFile`. */
export async function withTracks<Result>(
  file: string,
  scratchFile: string,
  signal: AbortSignal,
  use: (tracks: Audio[]) => Promise<Result>,
): Promise<Result> {
  const upload = await open(file);
  const opened = [upload];
  try {
    const { size } = await upload.stat();
    const { buffer: header } = await upload.read(Buffer.alloc(WAV_HEADER_BYTES));
    // Starting ffmpeg takes as long as a GPU needs for a short clip.
    if (size >= WAV_HEADER_BYTES && header.equals(wavHeader(size - WAV_HEADER_BYTES)))
      return await use([await samplesIn(upload, WAV_HEADER_BYTES)]);

    // A recorder that was cut off leaves a header that counts less than it wrote.
    const isUnfinishedWav = /^RIFF.{4}WAVE/s.test(header.toString('latin1')) && header.readUInt32LE(4) + 9 < size;
    const input = [...(isUnfinishedWav ? ['-ignore_length', '1'] : []), '-i', `file:${file}`];
    const tracks: Audio[] = [];
    let refusal: Failure | undefined;
    for (let track = 0, listed = [true]; track < listed.length; track++) {
      if (track >= LIMITS.audioTracks && !listed[track]) continue;
      const outcome = await decode([...input, '-map', `0:a:${track}`], scratchFile, signal);
      listed = outcome.listed;
      refusal ??= outcome.refusal;
      if (outcome.refusal) continue;
      // The samples stay readable while the file is open.
      opened.push(await open(scratchFile));
      await rm(scratchFile);
      tracks.splice(track === listed.indexOf(true) ? 0 : tracks.length, 0, await samplesIn(opened.at(-1)!, 0));
    }
    if (tracks.length === 0) throw refusal!;
    return await use(tracks);
  } finally {
    await Promise.all([...opened.map((handle) => handle.close()), rm(scratchFile, { force: true })]);
  }
}

async function samplesIn(file: FileHandle, offset: number): Promise<Audio> {
  const sampleCount = Math.floor(((await file.stat()).size - offset) / 2);
  if (sampleCount > LIMITS.audioSeconds * SAMPLE_RATE) {
    throw new Failure('too-long', `The recording is longer than ${LIMITS.audioSeconds / 3600} hours.`, {
      fix: 'Split it, and send each part.',
    });
  }
  return {
    sampleCount,
    async read(from, count) {
      const samples = new Int16Array(Math.min(count, sampleCount - from));
      await file.read(samples, 0, samples.byteLength, offset + from * 2);
      return samples;
    },
  };
}

/** `listed` tells for each audio track of the file whether it is marked as the default. */
async function decode(
  input: string[],
  target: string,
  signal: AbortSignal,
): Promise<{ listed: boolean[]; refusal?: Failure }> {
  const confined = ['-protocol_whitelist', 'file', '-format_whitelist', CONTAINERS.join(',')];
  const output = ['-t', `${LIMITS.audioSeconds + 1}`, '-ac', '1', '-ar', `${SAMPLE_RATE}`, '-f', 's16le', '-'];
  const args = ['-nostdin', '-nostats', '-v', 'level+info', ...confined, ...input, ...output];
  const ffmpeg = startTethered(requireProgram('ffmpeg'), args, {});
  const listed: boolean[] = [];
  let [complaint, isOfInput] = ['', true];
  createInterface(ffmpeg.stderr).on('line', (line) => {
    complaint ||= /\[(?:error|fatal)\] (.*)/.exec(line)?.[1] ?? '';
    isOfInput &&= !/^\[info\] (Stream mapping|Output #)/.test(line);
    if (isOfInput && /^\[info\] +Stream #0:\S+ Audio: /.test(line)) listed.push(line.includes('(default)'));
  });
  const saved = pipeline(ffmpeg.stdout, createWriteStream(target, { mode: 0o600 }), { signal });
  const late = (): Failure =>
    new Failure('timeout', `ffmpeg did not decode the file within ${DECODE_LIMIT_MINUTES} minutes.`, {
      fix: 'Convert it to WAV or FLAC, and send that.',
    });
  const [status] = await withDeadline(
    Promise.all([ffmpeg.exited, saved, finished(ffmpeg.stderr)]),
    DECODE_LIMIT_MINUTES * 60_000,
    late,
  ).finally(ffmpeg.stop);
  if (status === 0) return { listed };
  // ffmpeg gives a reason for each file that it refuses, and none when it is killed.
  if (!complaint)
    throw new Failure('decoder-crashed', `ffmpeg ended with status ${status}.`, { fix: 'Send it again.' });
  return { listed, refusal: unreadable(complaint) };
}

function unreadable(complaint: string): Failure {
  const reason = complaint
    .replace(/^file:.*: /, '')
    .replace(/ on whitelist.*/, ' allowed')
    .replace(/^Stream map .*/, 'It has no audio track');
  return new Failure('not-audio', `The file holds no audio that can be read (ffmpeg: ${reason}).`, {
    fix: 'Check that it plays and that it is complete. WAV, MP3, M4A, Opus, FLAC and most video files work.',
  });
}
