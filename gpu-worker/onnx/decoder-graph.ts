import type { InferenceSession } from 'onnxruntime-common';
import { Graph, type Value } from './graph.ts';
import { Layers } from './layers.ts';
import type { WhisperFile, WhisperShape } from './model-file.ts';
import type { OnnxRuntime } from './runtime.ts';

/**
 * Takes the next `tokens` of each window in a batch, and their `positions`. Each layer also takes what the encoder gave
 * (`key0`, `value0`) and what earlier tokens gave (`textkey0`, `textvalue0`). Gives `logProbabilities` for the token
 * that follows, and the new tokens' own keys and values (`newkey0`, `newvalue0`).
 */
export function loadDecoder(runtime: OnnxRuntime, file: WhisperFile, threads: number): Promise<InferenceSession> {
  const { width, heads, decoderLayers, textPositions } = file.shape;
  const graph = new Graph();
  const layers = new Layers(graph, file.tensor);
  const tokens = graph.input('tokens', ['batch', 'count'], 'Int32Array');
  const positions = graph.input('positions', ['count'], 'BigInt64Array');
  const earlier = graph.add('Slice', [positions, graph.integers(0), graph.integers(1)]);
  let state = graph.add('Add', [
    graph.add('Gather', [layers.weights('decoder.token_embedding.weight'), tokens]),
    graph.add('Gather', [layers.weights('decoder.positional_embedding'), positions]),
  ]);

  const outputs: Record<string, Value> = {};
  for (let layer = 0; layer < decoderLayers; layer++) {
    const block = `decoder.blocks.${layer}`;
    const input = layers.normalize(`${block}.attn_ln`, state);
    const [query = '', ...own] = ['query', 'key', 'value'].map((name) => layers.linear(`${block}.attn.${name}`, input));
    const past = ['key', 'value'].map((name, index) => {
      outputs[`new${name}${layer}`] = own[index]!;
      const cache = graph.input(`text${name}${layer}`, ['batch', heads, textPositions, width / heads]);
      return graph.add('Slice', [cache, graph.integers(0), earlier, graph.integers(2)]);
    });
    const inputs = [query, ...own, '', '', '', ...past];
    const [read = ''] = graph.addWithOutputs(3, 'ms.MultiHeadAttention', inputs, {
      num_heads: heads,
      unidirectional: 1,
    });
    state = graph.add('Add', [state, layers.linear(`${block}.attn.out`, read)]);

    const question = layers.linear(`${block}.cross_attn.query`, layers.normalize(`${block}.cross_attn_ln`, state));
    const heard = attendToAudio(graph, question, layer, file.shape);
    state = layers.feedForward(block, graph.add('Add', [state, layers.linear(`${block}.cross_attn.out`, heard)]));
  }

  const last = graph.add('Gather', [state, graph.integers(-1)], { axis: 1 });
  const logits = layers.linear('decoder.token_embedding', layers.normalize('decoder.ln', last));
  return graph.load(runtime, { ...outputs, logProbabilities: graph.add('LogSoftmax', [logits]) }, threads);
}

/** Most of a step's time goes into reading the audio's keys and values, which MultiHeadAttention does more slowly. */
function attendToAudio(graph: Graph, question: Value, layer: number, { heads, width }: WhisperShape): Value {
  const size = width / heads;
  const keys = graph.input(`key${layer}`, ['batch', heads, size, 'frames']);
  const values = graph.input(`value${layer}`, ['batch', heads, 'frames', size]);
  const swap = (input: Value): Value => graph.add('Transpose', [input], { perm: [0, 2, 1, 3] });
  const scaled = graph.add('Mul', [question, graph.scalar(size ** -0.5)]);
  const byHead = swap(graph.add('Reshape', [scaled, graph.integers(0, 0, heads, size)]));
  const mixed = graph.add('MatMul', [graph.add('Softmax', [graph.add('MatMul', [byHead, keys])]), values]);
  return graph.add('Reshape', [swap(mixed), graph.integers(0, 0, width)]);
}
