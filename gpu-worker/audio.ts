import { createWriteStream } from 'node:fs';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { withDeadline } from '../lib/system/deadline.ts';
import { Failure } from '../lib/system/errors.ts';
import { keepTail } from '../lib/system/processes.ts';
import { startTethered } from '../lib/system/tether.ts';
import { LIMITS } from './api.ts';
import { requireProgram } from './programs.ts';
import { SAMPLE_RATE, WAV_HEADER_BYTES, wavHeader } from './wav.ts';

/** A recording on disk, as the samples that Whisper takes. */
export interface Audio {
  sampleCount: number;
  read(from: number, count: number): Promise<Int16Array>;
  close(): Promise<void>;
}

// Formats that hold their own sound. Left out are playlists and scripts, which name other files and addresses.
const CONTAINERS = `aa aac ac3 act aiff amr amrnb amrwb ape asf au avi caf codec2 dsf dss dts dtshd dv eac3 flac flv gsm
  iff ilbc ircam loas matroska mlp mmf mov mp3 mpc mpc8 mpeg mpegts mxf nistsphere nut ogg oma pvf qcp rm shn sox spdif
  tak truehd tta voc w64 wav wtv wv xwma`.split(/\s+/);

const DECODE_LIMIT_MINUTES = 30;

/** Opens any audio or video file. Decoding it uses `scratchFile`. */
export async function openAudio(file: string, scratchFile: string, signal: AbortSignal): Promise<Audio> {
  const upload = await open(file);
  const { size } = await upload.stat();
  const { buffer: header } = await upload.read(Buffer.alloc(WAV_HEADER_BYTES));
  // Starting ffmpeg takes as long as a GPU needs for a short clip.
  if (size >= WAV_HEADER_BYTES && header.equals(wavHeader(size - WAV_HEADER_BYTES))) {
    return samplesIn(upload, WAV_HEADER_BYTES);
  }
  await upload.close();
  // A recorder that was cut off leaves a header that counts less than it wrote.
  const isUnfinishedWav = /^RIFF.{4}WAVE/s.test(header.toString('latin1')) && header.readUInt32LE(4) + 9 < size;
  try {
    await decode([...(isUnfinishedWav ? ['-ignore_length', '1'] : []), '-i', `file:${file}`], scratchFile, signal);
    return await samplesIn(await open(scratchFile), 0);
  } finally {
    // The samples stay readable while the file is open.
    await rm(scratchFile, { force: true });
  }
}

async function samplesIn(file: FileHandle, offset: number): Promise<Audio> {
  const sampleCount = Math.floor(((await file.stat()).size - offset) / 2);
  if (sampleCount > LIMITS.audioSeconds * SAMPLE_RATE) {
    await file.close();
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
    close: () => file.close(),
  };
}

async function decode(input: string[], target: string, signal: AbortSignal): Promise<void> {
  const confined = ['-protocol_whitelist', 'file', '-format_whitelist', CONTAINERS.join(',')];
  const output = ['-vn', '-t', `${LIMITS.audioSeconds + 1}`, '-ac', '1', '-ar', `${SAMPLE_RATE}`, '-f', 's16le', '-'];
  const args = ['-nostdin', '-v', 'error', ...confined, ...input, ...output];
  const ffmpeg = startTethered(requireProgram('ffmpeg'), args, {});
  const complaints = keepTail(ffmpeg.stderr);
  const saved = pipeline(ffmpeg.stdout, createWriteStream(target, { mode: 0o600 }), { signal });
  const late = (): Failure =>
    new Failure('timeout', `ffmpeg did not decode the file within ${DECODE_LIMIT_MINUTES} minutes.`, {
      fix: 'Convert it to WAV or FLAC, and send that.',
    });
  const [status] = await withDeadline(Promise.all([ffmpeg.exited, saved]), DECODE_LIMIT_MINUTES * 60_000, late).finally(
    ffmpeg.stop,
  );
  if (status !== 0) throw unreadable(status, complaints());
}

function unreadable(status: number, complaints: string): Failure {
  const [first = ''] = complaints.split('\n');
  const reason = first.replace(/^(\[.*?\] |file:.*: )/, '').replace(/ on whitelist.*/, ' allowed');
  // ffmpeg gives a reason for each file that it refuses, and none when it is killed.
  if (!reason) return new Failure('decoder-crashed', `ffmpeg ended with status ${status}.`, { fix: 'Send it again.' });
  return new Failure('not-audio', `The file holds no audio that can be read (ffmpeg: ${reason}).`, {
    fix: 'Check that it plays and that it is complete. WAV, MP3, M4A, Opus, FLAC and most video files work.',
  });
}
