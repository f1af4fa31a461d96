/** The models that whisper.cpp publishes, by the names in their files: `ggml-NAME.bin`. */
export const MODELS = `tiny tiny.en tiny-q5_1 tiny.en-q5_1 tiny-q8_0 base base.en base-q5_1 base.en-q5_1 base-q8_0
  small small.en small-q5_1 small.en-q5_1 small-q8_0 medium medium.en medium-q5_0 medium.en-q5_0 medium-q8_0
  large-v1 large-v2 large-v2-q5_0 large-v2-q8_0 large-v3 large-v3-q5_0
  large-v3-turbo large-v3-turbo-q5_0 large-v3-turbo-q8_0`.split(/\s+/);

export const DEFAULT_MODELS = { gpu: 'large-v3', cpu: 'small-q8_0' };
/** The model that finds the speech in a recording. */
export const VOICE_MODEL = 'silero-v6.2.0';

/** The SHA-256 of each default model. Any other model is checked against the hub's own list. */
export const PINNED: Record<string, string | undefined> = {
  'large-v3': '64d182b440b98d5203c4f9bd541544d84c605196c4f7b845dfa11fb23594d1e2',
  'small-q8_0': '49c8fb02b65e6049d5fa6c04f81f53b867b5ec9540406812c643f177317f779f',
  'silero-v6.2.0': '2aa269b785eeb53a82983a20501ddf7c1d9c48e33ab63a41391ac6c9f7fb6987',
};
