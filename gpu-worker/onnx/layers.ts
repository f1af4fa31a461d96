import type { Weights } from './ggml-file.ts';
import type { Graph, Value } from './graph.ts';

/** The layers of Whisper, by their names in OpenAI's checkpoints. */
export class Layers {
  readonly #graph: Graph;
  readonly #tensor: (name: string) => Weights;

  constructor(graph: Graph, tensor: (name: string) => Weights) {
    this.#graph = graph;
    this.#tensor = tensor;
  }

  weights(name: string): Value {
    const { values, shape } = this.#tensor(name);
    return this.#graph.constant(values, shape);
  }

  bias(name: string): Value {
    return this.#graph.constant(this.#tensor(`${name}.bias`).values);
  }

  normalize(name: string, input: Value): Value {
    return this.#graph.add('LayerNormalization', [input, this.weights(`${name}.weight`), this.bias(name)]);
  }

  /** The second half of a transformer's block. */
  feedForward(block: string, input: Value): Value {
    const expanded = this.linear(`${block}.mlp.0`, this.normalize(`${block}.mlp_ln`, input));
    return this.#graph.add('Add', [input, this.linear(`${block}.mlp.2`, this.#graph.add('Gelu', [expanded]))]);
  }

  /**
   * Multiplies in 8 bits. The operator has one scale for all of its input, and a few of Whisper's frames are far larger
   * than the rest, so each row is first brought to the same size. ONNX Runtime does that once for layers that share it.
   */
  linear(name: string, input: Value): Value {
    const graph = this.#graph;
    const largest = graph.add('ReduceMax', [graph.add('Abs', [input]), graph.integers(-1)]);
    const size = graph.add('Max', [largest, graph.scalar(1e-6)]);
    const { values, shape, scales } = quantize(this.#tensor(`${name}.weight`));
    const inputs = [graph.add('Div', [input, size]), graph.constant(values, shape), graph.constant(scales)];
    const product = graph.add('Mul', [graph.add('ms.DynamicQuantizeMatMul', inputs), size]);
    return /(key|embedding)$/.test(name) ? product : graph.add('Add', [product, this.bias(name)]);
  }
}

/**
 * Transposes a layer's weights into 8 bits, with a scale for each output. AVX2 adds the products of two neighbouring
 * weights in 16 bits, so the scale keeps their sum within 128.
 */
function quantize({ values, shape: [outputs = 0, inputs = 0] }: Weights): {
  values: Int8Array;
  shape: number[];
  scales: Float32Array;
} {
  const [quantized, scales] = [new Int8Array(values.length), new Float32Array(outputs)];
  for (let output = 0; output < outputs; output++) {
    const row = values.subarray(output * inputs, (output + 1) * inputs);
    let largest = 1e-12;
    for (let at = 0; at < inputs; at += 2)
      largest = Math.max(largest, Math.abs(row[at]!), Math.abs(row[at + 1]!), Math.abs(row[at]! + row[at + 1]!));
    scales[output] = largest / 127;
    for (let at = 0; at < inputs; at++) quantized[at * outputs + output] = Math.floor((row[at]! * 127) / largest + 0.5);
  }
  return { values: quantized, shape: [inputs, outputs], scales };
}
