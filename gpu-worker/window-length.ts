/** Whisper's encoder gives a frame for each 20 ms, and was trained on windows of 30 s. */
export const FRAME_SAMPLES = 320;
export const WINDOW_FRAMES = 1500;

/** Whisper repeats itself unless some silence follows the speech. */
const MARGIN_FRAMES = 125;
/** whisper.cpp's flash attention rounds up to a multiple of this, and would read what an earlier clip left in the gap. */
const FRAME_STEP = 256;
/** whisper.cpp detects the language in as many frames as the previous clip had. */
const FEWEST_FRAMES = 512;

/** A shorter window takes a third of the time on a short clip, and with `base` had no more word errors. */
export function framesFor(sampleCount: number): number {
  const frames = Math.ceil((sampleCount / FRAME_SAMPLES + MARGIN_FRAMES) / FRAME_STEP) * FRAME_STEP;
  return Math.min(Math.max(frames, FEWEST_FRAMES), WINDOW_FRAMES);
}

/** In a shorter window, Whisper sometimes says a phrase twice. The whole window tells whether the speaker did. */
export function hasRepeat(segments: { text: string }[]): boolean {
  const spoken = segments.map(({ text }) => text.toLowerCase().replaceAll(/[^\p{L}\p{N}]/gu, ''));
  return /(.{8,})\1/u.test(spoken.join(''));
}
