import type { InferenceSession } from 'onnxruntime-common';
import { Graph, type Value } from './graph.ts';
import { Layers } from './layers.ts';
import type { WhisperFile } from './model-file.ts';
import type { OnnxRuntime } from './runtime.ts';

const FOURIER_SAMPLES = 400;
const HOP_SAMPLES = 160;
const BINS = FOURIER_SAMPLES / 2 + 1;

/**
 * Takes `samples`, of any length up to 30 s that is a whole number of frames. Gives the keys and values that each layer
 * of the decoder attends to, as `key0`, `value0` and so on.
 */
export function loadEncoder(runtime: OnnxRuntime, file: WhisperFile, threads: number): Promise<InferenceSession> {
  const { width, heads, encoderLayers, decoderLayers } = file.shape;
  const graph = new Graph();
  const layers = new Layers(graph, file.tensor);
  const convolve = (name: string, input: Value, stride: number): Value => {
    const inputs = [input, layers.weights(`${name}.weight`), layers.bias(name)];
    return graph.add('Gelu', [graph.add('Conv', inputs, { pads: [1, 1], strides: [stride] })]);
  };
  const spectrogram = logMelSpectrogram(graph, graph.input('samples', [1, 1, 'samples']), file);
  const frames = convolve('encoder.conv2', convolve('encoder.conv1', spectrogram, 1), 2);
  const count = graph.add('Shape', [frames], { start: 2 });
  const positions = graph.add('Slice', [layers.weights('encoder.positional_embedding'), graph.integers(0), count]);
  let state = graph.add('Add', [graph.add('Transpose', [frames], { perm: [0, 2, 1] }), positions]);

  for (let layer = 0; layer < encoderLayers; layer++) {
    const block = `encoder.blocks.${layer}`;
    const input = layers.normalize(`${block}.attn_ln`, state);
    const projections = ['query', 'key', 'value'].map((name) => layers.linear(`${block}.attn.${name}`, input));
    const attended = graph.add('ms.MultiHeadAttention', projections, { num_heads: heads });
    state = layers.feedForward(block, graph.add('Add', [state, layers.linear(`${block}.attn.out`, attended)]));
  }

  const encoded = layers.normalize('encoder.ln_post', state);
  const outputs: Record<string, Value> = {};
  for (let layer = 0; layer < decoderLayers; layer++) {
    for (const name of ['key', 'value']) {
      const projected = layers.linear(`decoder.blocks.${layer}.cross_attn.${name}`, encoded);
      const byHead = graph.add('Reshape', [projected, graph.integers(-1, heads, width / heads)]);
      // With the frames last, the decoder reads the keys in half the time.
      outputs[name + layer] = graph.add('Transpose', [byHead], { perm: name === 'key' ? [1, 2, 0] : [1, 0, 2] });
    }
  }
  return graph.load(runtime, outputs, threads);
}

/** The Fourier transform is a convolution with a sine and a cosine for each bin, under a Hann window. */
function logMelSpectrogram(graph: Graph, samples: Value, { melFilters }: WhisperFile): Value {
  const waves = Float32Array.from({ length: 2 * BINS * FOURIER_SAMPLES }, (_, at) => {
    const [row, turn] = [Math.floor(at / FOURIER_SAMPLES), (2 * Math.PI * (at % FOURIER_SAMPLES)) / FOURIER_SAMPLES];
    return (0.5 - 0.5 * Math.cos(turn)) * (row < BINS ? Math.cos : Math.sin)(turn * (row % BINS));
  });
  const margins = graph.integers(0, 0, FOURIER_SAMPLES / 2, 0, 0, FOURIER_SAMPLES / 2 - HOP_SAMPLES);
  const padded = graph.add('Pad', [samples, margins], { mode: 'reflect' });
  const basis = graph.constant(waves, [2 * BINS, 1, FOURIER_SAMPLES]);
  const parts = graph.add('Conv', [padded, basis], { strides: [HOP_SAMPLES] });
  const squares = graph.addWithOutputs(2, 'Split', [graph.add('Mul', [parts, parts])], { axis: 1, num_outputs: 2 });
  const power = graph.add('MatMul', [graph.constant(melFilters.values, melFilters.shape), graph.add('Add', squares)]);
  // Whisper's scale is (log10 + 4) / 4, over the 80 dB below the loudest value.
  const logarithm = graph.add('Log', [graph.add('Max', [power, graph.scalar(1e-10)])]);
  const levels = graph.add('Add', [graph.add('Mul', [logarithm, graph.scalar(Math.LOG10E / 4)]), graph.scalar(1)]);
  return graph.add('Max', [levels, graph.add('Sub', [graph.add('ReduceMax', [levels]), graph.scalar(2)])]);
}
