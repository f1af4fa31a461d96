const LARGE_BYTES = 2 ** 20;
const LONGEST_HEADER_BYTES = 14;

/**
 * Passes on a client's WebSocket bytes, with the payload of each large frame gathered into one buffer. `ws` uses such a
 * buffer as it is, whereas it would hold all of a frame's chunks and their joined copy at once: twice a file's size.
 */
export function gatherLargeFrames(limitBytes: number, pass: (bytes: Buffer) => void): (chunk: Buffer) => void {
  let header = Buffer.alloc(0);
  let remaining = 0;
  let payload: Buffer | undefined;
  return (chunk) => {
    let passed = 0;
    for (let at = 0; at < chunk.length;) {
      if (remaining === 0) {
        const start = Buffer.concat([header, chunk.subarray(at, at + LONGEST_HEADER_BYTES)]);
        const frame = measureFrame(start);
        at += (frame?.headerBytes ?? start.length) - header.length;
        header = frame ? Buffer.alloc(0) : start;
        remaining = frame?.payloadBytes ?? 0;
        if (remaining < LARGE_BYTES || remaining > limitBytes) continue;
        pass(chunk.subarray(passed, (passed = at)));
        payload = Buffer.allocUnsafe(remaining);
      }
      const end = Math.min(chunk.length, at + remaining);
      if (payload) chunk.copy(payload, payload.length - remaining, at, (passed = end));
      remaining -= end - at;
      at = end;
      if (!payload || remaining > 0) continue;
      pass(payload);
      payload = undefined;
    }
    if (passed < chunk.length) pass(chunk.subarray(passed));
  };
}

/** Undefined until the whole header is there. See RFC 6455, section 5.2. */
function measureFrame(start: Buffer): { headerBytes: number; payloadBytes: number } | undefined {
  const short = (start[1] ?? 0) & 0x7f;
  const headerBytes = 6 + (short === 126 ? 2 : short === 127 ? 8 : 0);
  if (start.length < headerBytes) return undefined;
  const payloadBytes = short === 126 ? start.readUInt16BE(2) : short === 127 ? Number(start.readBigUInt64BE(2)) : short;
  return { headerBytes, payloadBytes };
}
