import { fstatSync, readSync } from 'node:fs';

/** The sizes are listed outermost first. */
export interface Weights {
  shape: number[];
  values: Float32Array;
}

/** How a block of values is stored: a 16-bit scale, then the parts that are marked here, then the values. */
interface Quantization {
  bits: 4 | 5 | 8;
  hasMinimum?: boolean;
}

const MAGIC = 0x67676d6c;
const BLOCK_VALUES = 32;
const [FLOAT32, FLOAT16] = [0, 1];
/** By ggml's numbers for q4_0, q4_1, q5_0, q5_1 and q8_0. */
const QUANTIZATIONS: Record<number, Quantization | undefined> = {
  2: { bits: 4 },
  3: { bits: 4, hasMinimum: true },
  6: { bits: 5 },
  7: { bits: 5, hasMinimum: true },
  8: { bits: 8 },
};

const HALVES = Float32Array.from({ length: 2 ** 16 }, (_, bits) => {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
});

/** Reads a model in whisper.cpp's format: a header that the caller knows, and then tensors to the end of the file. */
export class GgmlFile {
  readonly #descriptor: number;
  readonly #size: number;
  #position = 0;

  constructor(descriptor: number) {
    this.#descriptor = descriptor;
    this.#size = fstatSync(descriptor).size;
    if (this.integers(1)[0] !== MAGIC) throw new Error('it is not a ggml model');
  }

  bytes(count: number): Buffer<ArrayBuffer> {
    return this.#read(this.#skip(count), count);
  }

  integers(count: number): number[] {
    return [...new Int32Array(this.bytes(4 * count).buffer)];
  }

  /** Gives a way to read each tensor by its name. None is read sooner, since a model may fill the memory. */
  tensors(): (name: string) => Weights {
    const readers = new Map<string, () => Weights>();
    while (this.#position < this.#size) {
      const [rank = 0, nameBytes = 0, type = 0] = this.integers(3);
      const shape = this.integers(rank).reverse();
      const name = this.bytes(nameBytes).toString();
      const count = shape.reduce((product, size) => product * size, 1);
      const size = bytesOf(type, count);
      const start = this.#skip(size);
      readers.set(name, () => ({ shape, values: valuesOf(type, this.#read(start, size), count) }));
    }
    return (name) => {
      const read = readers.get(name);
      if (!read) throw new Error(`it has no tensor ${name}`);
      return read();
    };
  }

  #skip(count: number): number {
    const start = this.#position;
    if (count < 0 || start + count > this.#size) throw new Error('it is cut short');
    this.#position += count;
    return start;
  }

  #read(start: number, count: number): Buffer<ArrayBuffer> {
    const bytes = Buffer.alloc(count);
    readSync(this.#descriptor, bytes, 0, count, start);
    return bytes;
  }
}

function bytesOf(type: number, count: number): number {
  if (type === FLOAT32 || type === FLOAT16) return count * (type === FLOAT32 ? 4 : 2);
  const { bits, hasMinimum } = quantizationOf(type);
  return (count / BLOCK_VALUES) * ((hasMinimum ? 4 : 2) + (bits * BLOCK_VALUES) / 8);
}

function quantizationOf(type: number): Quantization {
  const quantization = QUANTIZATIONS[type];
  if (quantization) return quantization;
  throw new Error(`its weights have ggml's type ${type}, which only whisper.cpp reads`);
}

function valuesOf(type: number, bytes: Buffer<ArrayBuffer>, count: number): Float32Array {
  if (type === FLOAT32) return new Float32Array(bytes.buffer);
  const values = new Float32Array(count);
  if (type !== FLOAT16) return dequantize(quantizationOf(type), bytes, values);
  const halves = new Uint16Array(bytes.buffer);
  for (let at = 0; at < count; at++) values[at] = HALVES[halves[at]!]!;
  return values;
}

/** With fewer than 8 bits, a byte has the low four bits of two values that lie half a block apart. */
function dequantize({ bits, hasMinimum }: Quantization, bytes: Buffer, values: Float32Array): Float32Array {
  const signed = new Int8Array(bytes.buffer);
  for (let block = 0, at = 0; block < values.length; block += BLOCK_VALUES) {
    const scale = HALVES[bytes.readUInt16LE(at)]!;
    const minimum = hasMinimum ? HALVES[bytes.readUInt16LE(at + 2)]! : -scale * 2 ** (bits - 1);
    at += hasMinimum ? 4 : 2;
    if (bits === 8) {
      for (let index = 0; index < BLOCK_VALUES; index++) values[block + index] = scale * signed[at++]!;
      continue;
    }
    const fifthBits = bits === 5 ? bytes.readUInt32LE((at += 4) - 4) : 0;
    for (let index = 0; index < BLOCK_VALUES; index++) {
      const low = (bytes[at + (index & 15)]! >> (index < 16 ? 0 : 4)) & 15;
      values[block + index] = minimum + scale * (low | (((fifthBits >>> index) & 1) << 4));
    }
    at += BLOCK_VALUES / 2;
  }
  return values;
}
