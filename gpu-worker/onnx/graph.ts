import type { InferenceSession } from 'onnxruntime-common';
import { PbfWriter } from 'pbf';
import type { OnnxRuntime } from './runtime.ts';

/** The name of a tensor in a graph. An empty one leaves out an optional input. */
export type Value = string;

type Numbers = Float32Array | Uint8Array | Int8Array | BigInt64Array;
type Attributes = Record<string, number | number[] | string>;
/** A protobuf message, by the numbers of its fields in onnx.proto. A list repeats its field. */
interface Message {
  [field: number]: Field | Field[];
}
type Field = number | string | Uint8Array | Message;

const ELEMENT_TYPES = { Float32Array: 1, Uint8Array: 2, Int8Array: 3, Int32Array: 6, BigInt64Array: 7 };
const MICROSOFT = 'com.microsoft';
/** Larger constants are handed over beside the graph, since a protobuf message ends at 2 GB. */
const INLINE_BYTES = 1024;

/** An ONNX graph that is being built. */
export class Graph {
  readonly #nodes: Message[] = [];
  readonly #constants: Message[] = [];
  readonly #inputs: Message[] = [];
  readonly #files: { path: string; data: Uint8Array }[] = [];
  #count = 0;

  /** A size that is a name may differ from run to run. */
  input(name: string, shape: (number | string)[], type: keyof typeof ELEMENT_TYPES = 'Float32Array'): Value {
    const sizes = shape.map((size): Message => (typeof size === 'number' ? { 1: size } : { 2: size }));
    this.#inputs.push({ 1: name, 2: { 1: { 1: ELEMENT_TYPES[type], 2: { 1: sizes } } } });
    return name;
  }

  constant(values: Numbers, shape = [values.length]): Value {
    const name = this.#newName();
    const data = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    const tensor = { 1: shape, 2: ELEMENT_TYPES[values[Symbol.toStringTag]], 8: name };
    const isInline = data.length <= INLINE_BYTES;
    if (!isInline) this.#files.push({ path: name, data });
    this.#constants.push(isInline ? { ...tensor, 9: data } : { ...tensor, 13: { 1: 'location', 2: name }, 14: 1 });
    return name;
  }

  scalar(value: number): Value {
    return this.constant(Float32Array.of(value), []);
  }

  integers(...values: number[]): Value {
    return this.constant(BigInt64Array.from(values, BigInt));
  }

  /** Adds an operator with one output. The name of one that only ONNX Runtime has begins with `ms.`. */
  add(operator: string, inputs: Value[], attributes: Attributes = {}): Value {
    return this.addWithOutputs(1, operator, inputs, attributes)[0]!;
  }

  addWithOutputs(count: number, operator: string, inputs: Value[], attributes: Attributes = {}): Value[] {
    const outputs = Array.from({ length: count }, () => this.#newName());
    const domain = operator.startsWith('ms.') ? MICROSOFT : '';
    const named = Object.entries(attributes).map(([name, value]) => ({ 1: name, ...attributeOf(value) }));
    this.#nodes.push({ 1: inputs, 2: outputs, 4: operator.replace('ms.', ''), 5: named, 7: domain });
    return outputs;
  }

  /** Makes the graph ready to run. Its outputs are tensors of floats. */
  load(runtime: OnnxRuntime, outputs: Record<string, Value>, threads: number): Promise<InferenceSession> {
    const named = Object.entries(outputs).map(([name, value]) => ({ 1: value, 2: name, 4: 'Identity' }));
    const declared = Object.keys(outputs).map((name) => ({ 1: name, 2: { 1: { 1: ELEMENT_TYPES.Float32Array } } }));
    const graph = { 1: [...this.#nodes, ...named], 2: 'graph', 5: this.#constants, 11: this.#inputs, 12: declared };
    const writer = new PbfWriter();
    const operatorSets = [
      { 1: '', 2: 21 },
      { 1: MICROSOFT, 2: 1 },
    ];
    writeMessage({ 1: 10, 7: graph, 8: operatorSets }, writer);
    return runtime.InferenceSession.create(writer.finish(), {
      externalData: this.#files,
      intraOpNumThreads: threads,
      // A plan for each size of input would pile up, since the sizes seldom repeat.
      enableMemPattern: false,
      logSeverityLevel: 3,
      // Each graph has threads of its own, which would otherwise spin while another graph runs.
      extra: { session: { force_spinning_stop: '1' } },
    });
  }

  #newName(): Value {
    return `v${this.#count++}`;
  }
}

function attributeOf(value: Attributes[string]): Message {
  if (typeof value === 'number') return { 3: value, 20: 2 };
  if (typeof value === 'string') return { 4: value, 20: 3 };
  return { 8: value, 20: 7 };
}

function writeMessage(message: Message, writer: PbfWriter): void {
  for (const [key, fields] of Object.entries(message) as [string, Field | Field[]][]) {
    for (const field of [fields].flat()) {
      if (typeof field === 'number') writer.writeVarintField(Number(key), field);
      else if (typeof field === 'string') writer.writeStringField(Number(key), field);
      else if (field instanceof Uint8Array) writer.writeBytesField(Number(key), field);
      else writer.writeMessage(Number(key), writeMessage, field);
    }
  }
}
