const NEWLINE = 0x0a;

/** Cuts a byte stream into lines, copying only a line that spans chunks. Throws on a line above the limit. */
export function lineSplitter(limitBytes: number, onLine: (line: Buffer) => void): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let held = 0;
  return (chunk) => {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, from)) {
      const last = chunk.subarray(from, end);
      const line = held === 0 ? last : Buffer.concat([...pieces, last]);
      pieces = [];
      held = 0;
      from = end + 1;
      onLine(line);
    }
    if (from === chunk.length) return;
    pieces.push(chunk.subarray(from));
    held += chunk.length - from;
    if (held > limitBytes) throw new RangeError(`a line is longer than ${limitBytes / 2 ** 20} MiB`);
  };
}
