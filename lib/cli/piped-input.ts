import { usageFailure } from '../system/errors.ts';
import { readLimited } from '../system/read-limited.ts';
import { decodeText } from '../system/text.ts';

const LIMIT_BYTES = 2 ** 20;

/** The UTF-8 text on stdin, without its byte order mark. Too much of it is refused at once, not at its end. */
export async function readPipedText(fix = 'Shorten it.'): Promise<string> {
  const tooLarge = (): Error => usageFailure('The input is larger than 1 MiB.', fix);
  return decodeText(await readLimited(process.stdin, LIMIT_BYTES, tooLarge), 'The input');
}
