import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const FREQUENCY_BINS = 201;

const RENAMES: [RegExp | string, string][] = [
  [/^model\./, ''],
  ['embed_positions.weight', 'positional_embedding'],
  ['embed_tokens', 'token_embedding'],
  ['encoder.layer_norm', 'encoder.ln_post'],
  ['decoder.layer_norm', 'decoder.ln'],
  ['.layers.', '.blocks.'],
  ['final_layer_norm', 'mlp_ln'],
  ['self_attn', 'attn'],
  ['encoder_attn', 'cross_attn'],
  ['_layer_norm', '_ln'],
  ['q_proj', 'query'],
  ['k_proj', 'key'],
  ['v_proj', 'value'],
  ['out_proj', 'out'],
  ['fc1', 'mlp.0'],
  ['fc2', 'mlp.2'],
];

/** A multilingual Whisper from Hugging Face, in whisper.cpp's format with 16-bit weights. */
export async function convertToGgml(repository: string): Promise<Buffer> {
  const [config, vocabulary, weights] = await Promise.all([
    fetchFile(repository, 'config.json').then((bytes) => JSON.parse(String(bytes))),
    fetchFile(repository, 'vocab.json').then((bytes) => JSON.parse(String(bytes))),
    fetchFile(repository, 'model.safetensors'),
  ]);
  const side = (name: string, context: number) => [
    context,
    config.d_model,
    config[`${name}_attention_heads`],
    config[`${name}_layers`],
  ];
  return Buffer.concat([
    integers(0x67676d6c, config.vocab_size, ...side('encoder', config.max_source_positions)),
    integers(...side('decoder', config.max_target_positions), config.num_mel_bins, 1),
    integers(config.num_mel_bins, FREQUENCY_BINS),
    melFilters(config.num_mel_bins),
    ...tokens(vocabulary),
    ...tensors(weights),
  ]);
}

/** With curl, which follows the machine's proxy and certificates. */
export async function fetchFile(repository: string, name: string): Promise<Buffer> {
  const url = `${process.env.HF_ENDPOINT ?? 'https://huggingface.co'}/${repository}/resolve/main/${name}`;
  const options = { encoding: 'buffer', maxBuffer: 2 ** 31, timeout: 600_000 } as const;
  return (await promisify(execFile)('curl', ['-fsSL', url], options)).stdout;
}

function integers(...values: number[]): Buffer {
  return Buffer.from(Int32Array.from(values).buffer);
}

/** Triangles of equal area on Slaney's scale, which is linear up to 1 kHz (15 mels) and logarithmic above. */
function melFilters(count: number): Buffer {
  const step = Math.log(6.4) / 27;
  const top = 15 + Math.log(8) / step;
  const edge = (index: number) => {
    const mel = (top * index) / (count + 1);
    return mel < 15 ? (mel * 200) / 3 : 1000 * Math.exp(step * (mel - 15));
  };
  const weights = Float32Array.from({ length: count * FREQUENCY_BINS }, (_, at) => {
    const [low = 0, peak = 0, high = 0] = [0, 1, 2].map((offset) => edge(Math.floor(at / FREQUENCY_BINS) + offset));
    const hertz = (at % FREQUENCY_BINS) * 40;
    return (Math.max(0, Math.min((hertz - low) / (peak - low), (high - hertz) / (high - peak))) * 2) / (high - low);
  });
  return Buffer.from(weights.buffer);
}

/** The vocabulary spells a printable byte as itself, and the others as characters from 256 up. */
function tokens(vocabulary: Record<string, number>): Buffer[] {
  const unprintable = [...Array(256).keys()].filter((byte) => byte < 33 || (byte > 126 && byte < 161) || byte === 173);
  const entries = Object.entries(vocabulary)
    .filter(([token]) => token !== '<|endoftext|>')
    .sort((a, b) => a[1] - b[1])
    .map(([token]) => Buffer.from([...token].map((c) => unprintable[c.charCodeAt(0) - 256] ?? c.charCodeAt(0))));
  return [integers(entries.length), ...entries.flatMap((bytes) => [integers(bytes.length), bytes])];
}

function* tensors(file: Buffer): Generator<Buffer> {
  for (const [original, { shape, data }] of readSafetensors(file)) {
    if (original.startsWith('proj_out')) continue;
    const name = RENAMES.reduce((text, [from, to]) => text.replace(from, to), original);
    const isHalf = shape.length > 1 && !name.endsWith('positional_embedding');
    yield* tensor(name, /conv\d\.bias/.test(name) ? [...shape, 1] : shape, data, isHalf);
  }
}

/** The Silero voice detector, from its makers' weights. */
export function convertSilero(file: Buffer): Buffer {
  const layers = [129, 128, 3, 128, 64, 3, 64, 64, 3, 64, 128, 3];
  const weights = readSafetensors(file).flatMap(([original, { shape, data }]) => {
    const name = original
      .replace(/^conv(\d)/, (_, layer) => `encoder.${layer - 1}.reparam_conv`)
      .replace('lstm_cell', 'decoder.rnn')
      .replace('final_conv', 'decoder.decoder.2')
      .replace('stft_conv.weight', 'stft.forward_basis_buffer');
    const squeezed = original.startsWith('final_conv') ? shape.filter((size) => size > 1) : shape;
    return tensor(`_model.${name}`, squeezed, data, shape.length === 3);
  });
  const header = [integers(0x67676d6c, 10), Buffer.from('silero-16k'), integers(6, 3, 0, 512, 64, 4, ...layers)];
  return Buffer.concat([...header, integers(128, 128, 128, 1), ...weights]);
}

function readSafetensors(file: Buffer): [string, { shape: number[]; data: Buffer }][] {
  const start = 8 + Number(file.readBigUInt64LE());
  return Object.entries<{ shape: number[]; data_offsets: [number, number] }>(
    JSON.parse(file.toString('utf8', 8, start)),
  )
    .filter(([name]) => name !== '__metadata__')
    .map(([name, { shape, data_offsets: at }]) => [name, { shape, data: file.subarray(start + at[0], start + at[1]) }]);
}

function tensor(name: string, shape: number[], data: Buffer, isHalf: boolean): Buffer[] {
  const header = integers(shape.length, name.length, Number(isHalf), ...shape.toReversed());
  return [header, Buffer.from(name), isHalf ? toHalves(data) : data];
}

/** Rounds towards zero, which loses nothing of Whisper's weights: they were trained in 16 bits. */
function toHalves(data: Buffer): Buffer {
  const bits = new Uint32Array(new Uint8Array(data).buffer);
  const values = new Float32Array(bits.buffer);
  const halves = new Uint16Array(bits.length);
  for (let at = 0; at < bits.length; at++) {
    const size = Math.abs(values[at]!);
    const magnitude = size < 2 ** -14 ? size * 2 ** 24 : ((bits[at]! & 0x7fffffff) >>> 13) - (112 << 10);
    halves[at] = ((bits[at]! >>> 16) & 0x8000) | magnitude;
  }
  return Buffer.from(halves.buffer);
}
