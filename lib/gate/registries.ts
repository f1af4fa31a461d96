import type { IncomingMessage } from 'node:http';
import { type Peer, WEB_PORTS } from '../settings/host-rules.ts';
import { fieldsOf, parseObject } from '../system/fields.ts';
import type { ImageFacts } from './image.ts';

const MOST_REFERRALS = 1000;
/** npm asks for its security advisories with a POST. */
const AUDIT = /\/-\/npm\/v1\/security\/(advisories\/bulk|audits(\/quick)?)$/;

/** The package registries that a workspace may read, and the places to which those send it. */
export class Registries {
  readonly #known = new Set<string>();
  /** The addresses that a registry has redirected to, with their hosts. The oldest comes first. */
  readonly #referrals = new Map<string, string>();

  readonly #facts: ImageFacts;
  readonly #onLearnt: (facts: ImageFacts) => void;

  /** Cargo asks only once where its downloads are, so `onLearnt` has to keep that. */
  constructor(facts: ImageFacts, onLearnt: (facts: ImageFacts) => void) {
    this.#facts = facts;
    this.#onLearnt = onLearnt;
    for (const origin of facts.registries) this.#add(new URL(origin));
  }

  /** The gate reads this answer, so it asks for it afresh and unpacked. */
  isCargoConfig({ href }: URL): boolean {
    return href === this.#facts.cargoConfig;
  }

  has(peer: Peer): boolean {
    return this.#known.has(keyOf(peer)) || [...this.#referrals.values()].includes(keyOf(peer));
  }

  /** Whether a request only reads what a registry offers. */
  isReading({ method, headers }: Pick<IncomingMessage, 'method' | 'headers'>, url: URL): boolean {
    const isKnown = this.#known.has(keyOf(peerOf(url)));
    if (method === 'POST') return isKnown && AUDIT.test(url.pathname);
    const hasBody = headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0;
    const isPlain = (method === 'GET' || method === 'HEAD') && !hasBody && !headers.upgrade;
    return isPlain && (isKnown || this.#referrals.has(url.href));
  }

  /** A registry keeps large files elsewhere, and names the place in a redirect or, for Cargo, in its index. */
  learnFrom(answer: IncomingMessage, url: URL): void {
    const referral = answer.headers.location && URL.parse(answer.headers.location, url.href);
    if (referral && !this.#known.has(keyOf(peerOf(referral)))) {
      this.#referrals.set(referral.href, keyOf(peerOf(referral)));
      if (this.#referrals.size > MOST_REFERRALS) this.#referrals.delete(this.#referrals.keys().next().value ?? '');
    }
    if (!this.isCargoConfig(url)) return;
    answer.once('data', (bytes: Buffer) => {
      const downloads = URL.parse(String(fieldsOf(parseObject(bytes.toString())).dl));
      if (!downloads || this.#facts.registries.includes(downloads.origin)) return;
      this.#add(downloads);
      this.#onLearnt({ ...this.#facts, registries: [...this.#facts.registries, downloads.origin] });
    });
  }

  #add(url: URL): void {
    for (const port of url.port ? [Number(url.port)] : WEB_PORTS) this.#known.add(keyOf({ host: url.hostname, port }));
  }
}

export function peerOf({ hostname, port, protocol }: URL): Peer {
  return { host: hostname.replace(/\.$/, ''), port: Number(port) || (protocol === 'https:' ? 443 : 80) };
}

function keyOf({ host, port }: Peer): string {
  return `${host}:${port}`;
}
