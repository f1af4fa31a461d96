/** All of a stream's bytes. Past the limit the stream is destroyed, and `tooLarge()` is thrown at once. */
export async function readLimited(
  stream: AsyncIterable<Buffer>,
  limitBytes: number,
  tooLarge: () => Error,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if ((size += chunk.length) > limitBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
