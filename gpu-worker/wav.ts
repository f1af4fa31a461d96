/** Whisper takes 16-bit mono at this rate. */
export const SAMPLE_RATE = 16_000;
export const WAV_HEADER_BYTES = 44;

export function wavHeader(dataBytes: number): Buffer {
  const header = Buffer.from('RIFF....WAVEfmt ....................data....');
  header.writeUInt32LE(dataBytes + WAV_HEADER_BYTES - 8, 4);
  header.writeUInt32LE(16, 16);
  header.writeUInt16LE(1, 20); // PCM
  header.writeUInt16LE(1, 22); // Channels
  header.writeUInt32LE(SAMPLE_RATE, 24);
  header.writeUInt32LE(SAMPLE_RATE * 2, 28);
  header.writeUInt16LE(2, 32); // Bytes a sample
  header.writeUInt16LE(16, 34);
  header.writeUInt32LE(dataBytes, 40);
  return header;
}

export function toWav({ buffer, byteOffset, byteLength }: Int16Array): Buffer<ArrayBuffer> {
  return Buffer.concat([wavHeader(byteLength), Buffer.from(buffer, byteOffset, byteLength)]);
}
