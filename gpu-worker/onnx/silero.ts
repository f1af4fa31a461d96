import type { InferenceSession } from 'onnxruntime-common';
import { SAMPLE_RATE } from '../wav.ts';
import type { Weights } from './ggml-file.ts';
import { Graph, type Value } from './graph.ts';
import type { OnnxRuntime } from './runtime.ts';

/** Gives the moments, in seconds, at which there is speech. */
export type VoiceDetector = (samples: Float32Array) => Promise<number[]>;

const STEP_SAMPLES = 512;
const CONTEXT_SAMPLES = 64;
const STRIDES = [1, 2, 2, 1];
const HIDDEN = 128;
/** Speech begins above the first probability, and ends below the second. */
const [BEGINS, ENDS] = [0.5, 0.35];

export async function loadSilero(
  runtime: OnnxRuntime,
  tensor: (name: string) => Weights,
  threads: number,
): Promise<VoiceDetector> {
  const session = await sileroGraph(runtime, tensor, threads);
  return async (samples) => {
    const [count, size] = [Math.ceil(samples.length / STEP_SAMPLES), CONTEXT_SAMPLES + STEP_SAMPLES];
    if (count === 0) return [];
    const steps = new Float32Array(count * size);
    for (let step = 0; step < count; step++) {
      const from = step * STEP_SAMPLES - CONTEXT_SAMPLES;
      steps.set(samples.subarray(Math.max(from, 0), from + size), step * size + Math.max(-from, 0));
    }
    const { speech } = await session.run({ steps: new runtime.Tensor(steps, [count, size]) });
    let isSpeech = false;
    return [...(speech!.data as Float32Array)].flatMap((probability, step) => {
      isSpeech = probability > (isSpeech ? ENDS : BEGINS);
      return isSpeech ? (step * STEP_SAMPLES) / SAMPLE_RATE : [];
    });
  };
}

/** Only the LSTM goes step by step. Each convolution is one product of matrices for the whole recording. */
function sileroGraph(
  runtime: OnnxRuntime,
  tensor: (name: string) => Weights,
  threads: number,
): Promise<InferenceSession> {
  const graph = new Graph();
  const weights = (name: string, ...shape: number[]): Value => {
    const { values, shape: stored } = tensor(name);
    return graph.constant(values, shape.length > 0 ? shape : stored);
  };
  const convolve = (input: Value, kernel: Value, size: number, starts: number[]): Value => {
    const taps = starts.flatMap((start) => Array.from({ length: size }, (_, offset) => start + offset));
    const spans = graph.add('Gather', [input, graph.integers(...taps)], { axis: 1 });
    const rows = graph.add('Reshape', [spans, graph.integers(0, starts.length, -1)]);
    return graph.add('MatMul', [rows, graph.add('Transpose', [graph.add('Flatten', [kernel])])]);
  };

  const steps = graph.input('steps', ['count', CONTEXT_SAMPLES + STEP_SAMPLES]);
  const padded = graph.add('Pad', [steps, graph.integers(0, 0, 0, CONTEXT_SAMPLES)], { mode: 'reflect' });
  const hops = graph.add('Reshape', [padded, graph.integers(0, 5, -1)]);
  const parts = convolve(hops, weights('stft.forward_basis_buffer'), 2, [0, 1, 2, 3]);
  const squares = graph.addWithOutputs(2, 'Split', [graph.add('Mul', [parts, parts])], { axis: 2, num_outputs: 2 });
  let [state, length] = [graph.add('Sqrt', [graph.add('Add', squares)]), 4];
  for (const [layer, stride] of STRIDES.entries()) {
    const name = `encoder.${layer}.reparam_conv`;
    const kernel = graph.add('Transpose', [weights(`${name}.weight`)], { perm: [0, 2, 1] });
    const starts = Array.from({ length: (length /= stride) }, (_, index) => index * stride);
    const convolved = convolve(graph.add('Pad', [state, graph.integers(0, 1, 0, 0, 1, 0)]), kernel, 3, starts);
    state = graph.add('Relu', [graph.add('Add', [convolved, weights(`${name}.bias`)])]);
  }

  // PyTorch orders the gates as input, forget, cell, output. ONNX wants input, output, forget, cell.
  const gates = (name: string, ...shape: number[]): Value => {
    const stored = weights(`decoder.rnn.${name}`, 4, HIDDEN, ...shape);
    const ordered = graph.add('Gather', [stored, graph.integers(0, 3, 1, 2)]);
    return graph.add('Reshape', [ordered, graph.integers(1, 4 * HIDDEN, ...shape)]);
  };
  const biases = graph.add('Concat', [gates('bias_ih'), gates('bias_hh')], { axis: 1 });
  const inputs = [state, gates('weight_ih', HIDDEN), gates('weight_hh', HIDDEN), biases];
  const remembered = graph.add('Relu', [graph.add('LSTM', inputs, { hidden_size: HIDDEN })]);
  const score = graph.add('MatMul', [remembered, weights('decoder.decoder.2.weight', HIDDEN, 1)]);
  const speech = graph.add('Sigmoid', [graph.add('Add', [score, weights('decoder.decoder.2.bias', 1)])]);
  return graph.load(runtime, { speech }, threads);
}
