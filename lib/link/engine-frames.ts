const HEADER_BYTES = 8;
const STDOUT = 1;
const LAST_STREAM = 3;

/**
 * Splits an exec's output, in which an 8-byte header (stream, three zeros, length) precedes each piece.
 * Returns the function to feed chunks to. Payloads are passed on as they come, uncopied. A wrong header throws.
 */
export function splitFrames(deliver: (stream: 'stdout' | 'stderr', bytes: Buffer) => void): (chunk: Buffer) => void {
  const header = Buffer.alloc(HEADER_BYTES);
  let headerFilled = 0;
  let payloadLeft = 0;
  return (chunk) => {
    for (let at = 0; at < chunk.length;) {
      if (payloadLeft > 0) {
        const bytes = chunk.subarray(at, at + payloadLeft);
        at += bytes.length;
        payloadLeft -= bytes.length;
        deliver(header[0] === STDOUT ? 'stdout' : 'stderr', bytes);
      } else {
        const copied = chunk.copy(header, headerFilled, at);
        at += copied;
        headerFilled = (headerFilled + copied) % HEADER_BYTES;
        if (headerFilled > 0) continue;
        if (header.readUInt32LE(0) > LAST_STREAM) throw new RangeError('a frame has a wrong header');
        payloadLeft = header.readUInt32BE(4);
      }
    }
  };
}
