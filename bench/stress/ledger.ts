import { sha256 } from '../../lib/system/digest.ts';

/** What the outside world did and saw, to be held against the product's own records. */
export interface Ledger {
  requests: Request[];
  /** The names of the files that were put in watched folders. */
  files: string[];
  schedules: Schedule[];
  kills: Kill[];
}

export interface Request {
  prompt: string;
  /** Whether a kill or the client's leaving may rob it of a reply. */
  mayBeCut: boolean;
  reply?: { runId: number | undefined; answer: string | undefined };
}

/** A trigger has a slot at each multiple of `everyMs`, and was enabled at least from `from` to `to`. */
export interface Schedule {
  id: string;
  everyMs: number;
  from: number;
  to: number;
}

export interface Kill {
  victim: 'link' | 'container' | 'app-server' | 'service' | 'serve' | 'monitor';
  at: number;
  /** When it was dead, or for a container, up again. */
  until: number;
}

/** A promise, how many things were held to it, and those that broke it. */
export interface Finding {
  check: string;
  measured: string;
  faults: string[];
}

export function checked<Item>(check: string, items: Item[], faultOf: (item: Item) => string | false): Finding {
  return { check, measured: String(items.length), faults: items.flatMap((item) => faultOf(item) || []) };
}

export function noneLeft(things: string, left: string[]): Finding {
  return { check: `${things} left at the end`, measured: String(left.length || 'none'), faults: left };
}

export function markOf(prompt: string): string {
  return sha256(prompt.trim()).toString('hex', 0, 8);
}
