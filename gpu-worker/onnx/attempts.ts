import { deflateSync } from 'node:zlib';
import type { SegmentDetails } from '../recognition.ts';
import { FRAME_SAMPLES, framesFor, hasRepeat, WINDOW_FRAMES } from '../window-length.ts';
import { type Draft, LOOP_TOKENS } from './decode.ts';
import type { Span } from './packing.ts';
import type { Vocabulary } from './vocabulary.ts';

/** A stretch of speech that is decoded as one. */
export interface Window extends Span {
  /** What the encoder is given, with the silence after the speech. */
  frames: number;
  temperature: number;
  /** The earlier attempts at it, if they had a flaw. */
  attempts: Attempt[];
}

export interface Attempt {
  segments: (Span & { text: string; details: Omit<SegmentDetails, 'seek'> })[];
  flaw: (typeof FLAWS)[number];
}

/** From the least to the worst. */
const FLAWS = [undefined, 'repeats', 'unsure', 'loops'] as const;
/** These three are the thresholds of OpenAI's own decoder. */
const MOST_COMPRESSION = 2.4;
const LEAST_LOG_PROBABILITY = -1;
const MOST_NO_SPEECH = 0.6;
const TEMPERATURE_STEP = 0.3;

export function windowOver({ from, to }: Span, temperature: number): Window {
  return { from, to, frames: framesFor(to - from), temperature, attempts: [] };
}

/** Divides a draft at its timestamps, and looks for the signs of a loop or of invented text. */
export function judge(draft: Draft, window: Window, vocabulary: Vocabulary): Attempt {
  const { tokens, averageLogProbability, noSpeechProbability, ending } = draft;
  const isUnsure = averageLogProbability < LEAST_LOG_PROBABILITY;
  if (isUnsure && noSpeechProbability > MOST_NO_SPEECH) return { segments: [], flaw: undefined };
  const bytes = Buffer.from(vocabulary.textOf(tokens));
  const details = {
    temperature: window.temperature,
    avg_logprob: averageLogProbability,
    compression_ratio: bytes.length / deflateSync(bytes).length,
    no_speech_prob: noSpeechProbability,
  };

  const segments: Attempt['segments'] = [];
  let [from, words] = [window.from, [] as number[]];
  const closeAt = (to: number): void => {
    // Words that begin after the audio has ended are invented.
    if (words.length > 0 && to > from)
      segments.push({ from, to, text: vocabulary.textOf(words), details: { ...details, tokens: words } });
    [from, words] = [to, []];
  };
  for (const token of tokens) {
    if (token < vocabulary.firstTimestamp) words.push(token);
    else closeAt(Math.min(window.from + (token - vocabulary.firstTimestamp) * FRAME_SAMPLES, window.to));
  }
  if (ending === 'loop') words = words.slice(0, -LOOP_TOKENS);
  // A segment that was cut off is left for the next window, unless that would begin where this one did.
  if (ending === 'whole' || segments.length === 0) closeAt(window.to);

  const isShort = window.frames < WINDOW_FRAMES;
  const repeats =
    details.compression_ratio > MOST_COMPRESSION || (isShort && (ending === 'full' || hasRepeat(segments)));
  return { segments, flaw: ending === 'loop' ? 'loops' : isUnsure ? 'unsure' : repeats ? 'repeats' : undefined };
}

/** The window to decode next, or else the attempt that stands. */
export function afterAttempt(window: Window, attempt: Attempt): Window | Attempt {
  if (!attempt.flaw) return attempt;
  if (window.frames < WINDOW_FRAMES) return { ...window, frames: WINDOW_FRAMES };
  const [attempts, temperature] = [[...window.attempts, attempt], window.temperature + TEMPERATURE_STEP];
  // If two attempts repeat themselves and both come to an end, the speaker has done so.
  const isConfirmed = attempts.filter(({ flaw }) => flaw === 'repeats').length > 1;
  if (temperature <= 1 && !isConfirmed) return { ...window, temperature, attempts };
  return attempts.sort((a, b) => FLAWS.indexOf(a.flaw) - FLAWS.indexOf(b.flaw))[0]!;
}
