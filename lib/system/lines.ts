const NEWLINE = 0x0a;

/** Cuts a byte stream into whole lines. Throws on a line above the limit. */
export function lineSplitter(limitBytes: number, onLine: (line: Buffer) => void): (chunk: Buffer) => void {
  return partSplitter(limitBytes, (part, isLast) => {
    if (!isLast) throw new RangeError(`a line is longer than ${limitBytes / 2 ** 20} MiB`);
    onLine(part);
  });
}

/**
 * Cuts a byte stream into lines, copying only a line that spans chunks. A line that outgrows `partBytes` is given in
 * parts, so memory stays bounded whatever the stream holds.
 */
export function partSplitter(
  partBytes: number,
  onPart: (part: Buffer, isLast: boolean) => void,
): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let held = 0;
  const give = (piece: Buffer, isLast: boolean): void => {
    const part = held === 0 ? piece : Buffer.concat([...pieces, piece]);
    pieces = [];
    held = 0;
    onPart(part, isLast);
  };
  return (chunk) => {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; from = end + 1, end = chunk.indexOf(NEWLINE, from)) {
      give(chunk.subarray(from, end), true);
    }
    const rest = chunk.subarray(from);
    if (held + rest.length >= partBytes) return give(rest, false);
    if (rest.length > 0) pieces.push(rest);
    held += rest.length;
  };
}
