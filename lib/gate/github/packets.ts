import { Refusal } from '../grant.ts';

// Git frames its protocol as packets: four hexadecimal digits of length, then the rest. `0000` ends a list.

export const FLUSH = '0000';
const MOST_REFS = 100;
const BANDS = 'side-band-64k';
const UPDATE = /^(?<from>[\da-f]{40}|[\da-f]{64}) (?<to>[\da-f]{40}|[\da-f]{64}) (?<ref>refs\/[^\0- \x7f]+)$/;

export interface RefUpdate {
  from: string;
  to: string;
  ref: string;
}

export interface PushRequest {
  updates: RefUpdate[];
  capabilities: string[];
}

/** `text` has a character for each byte. */
export function packet(text: string): string {
  return (text.length + 4).toString(16).padStart(4, '0') + text;
}

/** The packets before the first flush, without their line ends. Undefined if the flush has not come yet. */
export function packetsIn(bytes: Buffer): string[] | undefined {
  const lines: string[] = [];
  for (let at = 0; at + 4 <= bytes.length;) {
    const digits = bytes.toString('latin1', at, at + 4);
    if (digits === FLUSH) return lines;
    const length = /^[\da-f]{4}$/.test(digits) ? Number.parseInt(digits, 16) : 0;
    if (length <= 4) throw new Refusal("what was sent is not git's protocol");
    if (at + length > bytes.length) break;
    lines.push(bytes.toString('latin1', at + 4, (at += length)).replace(/\n$/, ''));
  }
  return undefined;
}

/** Every ref that a push would change. Any line that is not understood refuses the push. */
export function parsePush(bytes: Buffer): PushRequest | undefined {
  const lines = packetsIn(bytes)?.filter((line) => !/^shallow [\da-f]+$/.test(line));
  if (!lines) return undefined;
  if (lines.length > MOST_REFS) throw new Refusal(`a push may change at most ${MOST_REFS} refs. Push fewer at a time`);
  const [first, capabilities = ''] = lines[0]?.split(/\0(.*)/s) ?? [];
  const updates = lines.map((line, index) => {
    const update = UPDATE.exec(index === 0 ? (first ?? '') : line)?.groups;
    if (!update) throw new Refusal('a push may only list refs, and may not be signed');
    return { ...update } as unknown as RefUpdate;
  });
  return { updates, capabilities: capabilities.split(' ') };
}

/** The answer with which git shows the reason beside each ref. */
export function rejection({ updates, capabilities }: PushRequest, reason: string): Buffer {
  const lines = ['unpack ok\n', ...updates.map(({ ref }) => `ng ${ref.slice(0, 500)} ${reason}\n`)];
  return reportOf(lines, capabilities.includes(BANDS));
}

/** The answer with which git shows the reason once, for a push whose refs are not known. `head` is how it began. */
export function wholeRejection(head: Buffer, reason: string): Buffer {
  return reportOf([`unpack ${reason}\n`], head.includes(BANDS));
}

function reportOf(lines: string[], hasBands: boolean): Buffer {
  const report = [...lines.map(packet), FLUSH];
  return Buffer.from((hasBands ? [...report.map((part) => packet(`\x01${part}`)), FLUSH] : report).join(''), 'latin1');
}
