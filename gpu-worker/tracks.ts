import type { Audio } from './audio.ts';
import type { RunningEngine } from './recognition.ts';
import { SAMPLE_RATE } from './wav.ts';

/**
 * The speech of a recording whose tracks are in order of preference. The first that has much of it is heard, and with
 * it each track that mostly speaks at other times, as the two sides of a call do and a dubbed track does not.
 */
export async function speechOfTracks(tracks: Audio[], engine: RunningEngine, signal: AbortSignal): Promise<Audio> {
  if (tracks.length === 1) return tracks[0]!;
  const surveyed: { track: Audio; seconds: number[] }[] = [];
  for (const track of tracks) surveyed.push({ track, seconds: await secondsWithSpeech(track, engine, signal) });
  const most = Math.max(...surveyed.map(({ seconds }) => seconds.length));
  const main = surveyed.find(({ seconds }) => seconds.length >= most / 2)!;
  const [heard, covered] = [[main.track], new Set(main.seconds)];
  for (const { track, seconds } of surveyed) {
    if (seconds.filter((second) => !covered.has(second)).length <= seconds.length / 2) continue;
    heard.push(track);
    for (const second of seconds) covered.add(second);
  }
  return mixed(heard);
}

async function secondsWithSpeech(track: Audio, engine: RunningEngine, signal: AbortSignal): Promise<number[]> {
  const seconds = new Set<number>();
  for (let start = 0; start * SAMPLE_RATE < track.sampleCount; start += engine.pieceSeconds) {
    signal.throwIfAborted();
    const samples = await track.read(start * SAMPLE_RATE, engine.pieceSeconds * SAMPLE_RATE);
    for (const time of await engine.findSpeech(samples)) seconds.add(start + Math.floor(time));
  }
  return [...seconds];
}

function mixed(tracks: Audio[]): Audio {
  const sampleCount = Math.max(...tracks.map((track) => track.sampleCount));
  return {
    sampleCount,
    async read(from, count) {
      const sum = new Int16Array(Math.min(count, sampleCount - from));
      for (const track of tracks.filter((one) => one.sampleCount > from))
        (await track.read(from, count)).forEach((sample, at) => (sum[at]! += sample / tracks.length));
      return sum;
    },
  };
}
