import type { Vocabulary } from './vocabulary.ts';

/** How one window of a batch is decoded. */
export interface Row {
  temperature: number;
  /** Whether there are words after this frame. */
  goesOnAfter: (frame: number) => boolean;
}

/** The first segment begins within a second of the window's start. */
const LATEST_START_FRAMES = 50;

/**
 * Chooses the token that follows `tokens`, and changes `scores` as it does. Each segment lies between two timestamps,
 * and time does not run backwards or past the window's `frames`.
 */
export function chooseToken(
  scores: Float32Array,
  tokens: number[],
  { vocabulary, frames, temperature, goesOnAfter }: Row & { vocabulary: Vocabulary; frames: number },
): number {
  const { endOfText, firstTimestamp, suppressed } = vocabulary;
  const isTime = (token: number | undefined): boolean => token === undefined || token >= firstTimestamp;
  const choose = (from: number, to: number): number => from + pick(scores.subarray(from, to), temperature);
  if (tokens.length === 0) return choose(firstTimestamp, firstTimestamp + LATEST_START_FRAMES + 1);

  for (const token of suppressed) scores[token] = -Infinity;
  const [hasTime, hadTime] = [isTime(tokens.at(-1)), isTime(tokens.at(-2))];
  // Whisper likes to leave out a window's last sentence, which it expects to go on in the next.
  const mustGoOn = hasTime && tokens.length > 1 && goesOnAfter(tokens.at(-1)! - firstTimestamp);
  if (mustGoOn) scores[endOfText] = -Infinity;
  if (hasTime && hadTime) return choose(0, endOfText + 1);

  // After a segment's end comes the next one's start, or the end of the text.
  const other = hasTime ? endOfText : choose(0, endOfText + 1);
  const [earliest, latest] = [tokens.findLast(isTime)! + (hasTime ? 0 : 1), firstTimestamp + frames + 1];
  // A timestamp's probability is spread over its neighbours, so they count together.
  const ofAnyTime = scores.subarray(earliest).reduce((sum, score) => sum + Math.exp(score), 0);
  return earliest < latest && ofAnyTime >= Math.exp(scores[other]!) ? choose(earliest, latest) : other;
}

/** The index of the highest score. Above temperature 0, Gumbel noise turns that into a draw. */
export function pick(scores: Float32Array, temperature = 0): number {
  let [best, highest] = [0, -Infinity];
  for (let index = 0; index < scores.length; index++) {
    const noise = temperature && scores[index]! > -30 ? -temperature * Math.log(-Math.log(Math.random())) : 0;
    if (scores[index]! + noise > highest) [best, highest] = [index, scores[index]! + noise];
  }
  return best;
}
