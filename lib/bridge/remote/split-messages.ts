import { MESSAGE_LIMIT_BYTES } from '../../http/web-sockets.ts';
import { partSplitter } from '../../system/lines.ts';

const PART_BYTES = 256 * 1024;
/** Ids come first or last in a message, so bulk output is passed on without being searched or parsed. */
const SEARCHED_BYTES = 120;

export type PartReceiver = (part: Buffer, isLast: boolean) => void;

/** Cuts exec-server's output into messages. Those that may have our tag in an id come whole, and the others in parts. */
export function splitMessages(
  tag: string,
  onTagged: (line: Buffer) => void,
  onOther: PartReceiver,
): (chunk: Buffer) => void {
  const hasTag = (part: Buffer): boolean =>
    part.subarray(0, SEARCHED_BYTES).includes(tag) || part.subarray(-SEARCHED_BYTES).includes(tag);
  let isMidMessage = false;
  let tagged: Buffer[] | undefined;
  return partSplitter(PART_BYTES, (part, isLast) => {
    if (!isMidMessage) tagged = hasTag(part) ? [] : undefined;
    isMidMessage = !isLast;
    if (!tagged) return onOther(part, isLast);
    if (tagged.push(part) * PART_BYTES > MESSAGE_LIMIT_BYTES) throw new RangeError('a message is too large');
    if (isLast) onTagged(Buffer.concat(tagged.splice(0)));
  });
}
