import { WINDOW_FRAMES } from '../window-length.ts';
import type { Batch } from './batch.ts';
import { chooseToken, pick, type Row } from './sampling.ts';
import type { Vocabulary } from './vocabulary.ts';

export interface Decoding {
  batch: Batch;
  vocabulary: Vocabulary;
  language: string;
  prompt: string;
  signal: AbortSignal;
}

/** What Whisper made of one window. */
export interface Draft {
  tokens: number[];
  averageLogProbability: number;
  noSpeechProbability: number;
  /** It came to an end by itself, was stopped in a loop, or filled the decoder. */
  ending: 'whole' | 'loop' | 'full';
}

const TEXT_POSITIONS = 448;
const MOST_PROMPT_TOKENS = 223;
/** A loop is a phrase that has been repeated for this many tokens. */
export const LOOP_TOKENS = 48;

/** The most likely language of the batch's first row. */
export async function detectLanguage({ batch, vocabulary }: Decoding, rows: number): Promise<string> {
  const { languages, startOfTranscript } = vocabulary;
  const [scores] = await batch.append(Array.from({ length: rows }, () => [startOfTranscript]));
  batch.rewind();
  return languages[pick(scores!.subarray(startOfTranscript + 1).subarray(0, languages.length))] ?? 'en';
}

/** Decodes each row of the batch, and leaves the batch empty. */
export async function decode(decoding: Decoding, given: Row[], frames: number): Promise<Draft[]> {
  const { batch, vocabulary, language, prompt, signal } = decoding;
  const [opening, task] = [vocabulary.opening(prompt, MOST_PROMPT_TOKENS), vocabulary.task(language)];
  let scores = await batch.append(given.map(() => opening));
  const drafts = scores.map((row, index) => ({
    ...given[index]!,
    tokens: [] as number[],
    logProbability: 0,
    noSpeechProbability: Math.exp(row[vocabulary.noSpeech]!),
    ending: 'whole' as Draft['ending'],
  }));
  if (task.length > 0) scores = await batch.append(drafts.map(() => task));

  const limit = Math.min(TEXT_POSITIONS - opening.length - task.length, (TEXT_POSITIONS * frames) / WINDOW_FRAMES);
  for (const rows = [...drafts]; ; scores = await batch.append(rows.map(({ tokens }) => tokens.slice(-1)))) {
    signal.throwIfAborted();
    for (let row = rows.length - 1; row >= 0; row--) {
      const draft = rows[row]!;
      const token = chooseToken(scores[row]!, draft.tokens, { ...draft, vocabulary, frames });
      draft.logProbability += scores[row]![token]!;
      if (token !== vocabulary.endOfText) {
        draft.tokens.push(token);
        if (isLooping(draft.tokens.filter((one) => one < vocabulary.endOfText))) draft.ending = 'loop';
        else if (draft.tokens.length >= limit) draft.ending = 'full';
        else continue;
      }
      batch.drop(row);
      rows[row] = rows.at(-1)!;
      rows.pop();
    }
    if (rows.length === 0) break;
  }
  return drafts.map((draft) => ({ ...draft, averageLogProbability: draft.logProbability / (draft.tokens.length + 1) }));
}

/** Stopping here saves the hundreds of steps that a loop would go on for. */
function isLooping(tokens: number[]): boolean {
  for (let period = 1; period <= LOOP_TOKENS / 2 && period + LOOP_TOKENS <= tokens.length; period++) {
    let same = 0;
    while (same < LOOP_TOKENS && tokens.at(-1 - same) === tokens.at(-1 - same - period)) same++;
    if (same === LOOP_TOKENS) return true;
  }
  return false;
}
