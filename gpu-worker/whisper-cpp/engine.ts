import type { Segment } from '../api.ts';
import {
  type EngineAnswer,
  type EngineRequest,
  type EngineSettings,
  type RunningEngine,
  shifted,
} from '../recognition.ts';
import { BUILT_IN_MARGIN_SECONDS as MARGIN_SECONDS, speechTimes } from '../speech.ts';
import { SAMPLE_RATE } from '../wav.ts';
import { framesFor, hasRepeat, WINDOW_FRAMES } from '../window-length.ts';
import { WhisperCli } from './cli.ts';
import type { Program, ProgramAnswer } from './program.ts';
import { WhisperServer } from './server.ts';

const MOST_PROMPT_TOKENS = 224;

/** The engine for a GPU, and for a machine or a model that ONNX Runtime cannot serve. */
export class WhisperCpp implements RunningEngine {
  readonly name = 'whisper.cpp';
  readonly pieceSeconds = 120;
  readonly gpu: string | undefined;
  readonly beamWidth: number;
  readonly exited: Promise<number>;
  readonly #program: Program;
  readonly #hasVad: boolean;

  /** Runs the model once. That exposes a GPU that cannot run it, and spares the first job the setting up. */
  static async start(settings: EngineSettings): Promise<WhisperCpp> {
    const program = settings.isResident ? await WhisperServer.start(settings) : new WhisperCli(settings);
    const quick = { language: 'en', vad: 'false', beam_size: '1', best_of: '1', temperature_inc: '0' };
    const fields = { ...quick, audio_ctx: String(program.gpu ? WINDOW_FRAMES : framesFor(0)) };
    await program.recognize({ samples: new Int16Array(SAMPLE_RATE), fields });
    return new WhisperCpp(program, settings.vadModel !== undefined);
  }

  private constructor(program: Program, hasVad: boolean) {
    this.#program = program;
    this.#hasVad = hasVad;
    this.gpu = program.gpu;
    this.beamWidth = program.gpu ? 5 : 1;
    this.exited = program.exited;
  }

  findSpeech(samples: Int16Array): Promise<number[]> {
    return Promise.resolve(speechTimes(samples));
  }

  /** Whisper invents words for silence and static, so those are cut off, and segments far from speech are dropped. */
  async recognize({ samples: piece, options, signal, onProgress }: EngineRequest): Promise<EngineAnswer> {
    const times = this.#hasVad ? undefined : speechTimes(piece);
    if (times?.length === 0) return { language: options.language, segments: [] };
    const first = Math.round(Math.max((times?.[0] ?? 0) - MARGIN_SECONDS, 0) * SAMPLE_RATE);
    const samples = piece.subarray(first, ((times?.at(-1) ?? Infinity) + MARGIN_SECONDS) * SAMPLE_RATE);
    const hear = (frames: number): Promise<ProgramAnswer> =>
      this.#program.recognize({
        samples,
        fields: this.#fields(options, frames),
        signal,
        onProgress: (share) => onProgress((first + share * samples.length) / piece.length),
      });
    // A GPU encodes a whole window quickly, and large-v3 has not been checked with less.
    const frames = this.gpu ? WINDOW_FRAMES : framesFor(samples.length);
    let answer = await hear(frames);
    if (frames < WINDOW_FRAMES && hasRepeat(answer.segments ?? [])) answer = await hear(WINDOW_FRAMES);

    const seconds = samples.length / SAMPLE_RATE;
    const isNearSpeech = ({ start, end }: Segment): boolean =>
      times?.some((time) => time > start - MARGIN_SECONDS && time < end + MARGIN_SECONDS) ?? true;
    const segments = (answer.segments ?? [])
      .map(({ start, end, text, tokens = [], temperature = 0, avg_logprob = 0, no_speech_prob = 0 }) => ({
        start: Math.min(start, seconds),
        end: Math.min(end, seconds),
        text,
        // OpenAI's clients require each of these, also one that the program does not report.
        details: { seek: 0, tokens, temperature, avg_logprob, compression_ratio: 0, no_speech_prob },
      }))
      .map((segment) => shifted(segment, first / SAMPLE_RATE));
    return { language: answer.language, segments: segments.filter(isNearSpeech) };
  }

  /** The keys are always the same, since the server can carry a request's fields into the next. */
  #fields({ language, prompt, temperature }: EngineRequest['options'], frames: number): Record<string, string> {
    return {
      language,
      prompt,
      beam_size: String(this.beamWidth),
      best_of: this.gpu ? '5' : '2',
      temperature: String(temperature),
      temperature_inc: '0.2',
      // Prompted with its own words, Whisper makes twice the errors on long audio.
      max_context: String(prompt ? MOST_PROMPT_TOKENS : 0),
      audio_ctx: String(frames),
      // The engine's own 30 ms and 100 ms cut words from telephone speech.
      vad_speech_pad_ms: '400',
      vad_min_silence_duration_ms: '2000',
    };
  }
}
