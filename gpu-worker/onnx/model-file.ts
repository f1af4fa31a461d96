import { GgmlFile, type Weights } from './ggml-file.ts';

/** The encoder and the decoder have the same width and heads in every Whisper. */
export interface WhisperShape {
  vocabularySize: number;
  width: number;
  heads: number;
  encoderLayers: number;
  decoderLayers: number;
  /** How many tokens the decoder can hold, its prompt included. */
  textPositions: number;
}

export interface WhisperFile {
  shape: WhisperShape;
  melFilters: Weights;
  /** The bytes of each token of text. */
  tokens: Buffer[];
  tensor: (name: string) => Weights;
}

export function readWhisper(descriptor: number): WhisperFile {
  const file = new GgmlFile(descriptor);
  const [vocabularySize = 0, , width = 0, heads = 0, encoderLayers = 0, textPositions = 0, , , decoderLayers = 0] =
    file.integers(11);
  const [bands = 0, bins = 0] = file.integers(2);
  const melFilters = { shape: [bands, bins], values: new Float32Array(file.bytes(4 * bands * bins).buffer) };
  const tokens = Array.from({ length: file.integers(1)[0]! }, () => file.bytes(file.integers(1)[0]!));
  const shape = { vocabularySize, width, heads, encoderLayers, decoderLayers, textPositions };
  return { shape, melFilters, tokens, tensor: file.tensors() };
}

/** The header of Silero's file has only what its tensors' shapes tell too. */
export function readSilero(descriptor: number): (name: string) => Weights {
  const file = new GgmlFile(descriptor);
  file.bytes(file.integers(1)[0]!);
  const layers = file.integers(6).at(-1)!;
  file.integers(3 * layers + 4);
  const tensor = file.tensors();
  return (name) => tensor(`_model.${name}`);
}
