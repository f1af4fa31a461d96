import { type Answer, AUTHORITATIVE_ANSWER, decode, encode, RECURSION_AVAILABLE } from 'dns-packet';
import { isHostName } from '../settings/host-rules.ts';
import { sha256 } from '../system/digest.ts';
import { ifPossible } from '../system/if-possible.ts';
import type { GateSite } from '../workspace/gate-site.ts';

export const MOST_NAMES = 20_000;
const LONGEST_QUERY_BYTES = 1232;
const NO_SUCH_NAME = 3;
const RECURSION_DESIRED = 256;
/** Stand-in addresses come from 198.18.0.0/15, which is set aside for tests and leads nowhere. */
const SLOTS = 2 ** 17;
const ROUTED = ['198.18', '198.19'];
/** Where no route can be added, they come from loopback. */
const ON_LOOPBACK = ['127.198', '127.199'];

/** The workspace's DNS server. It looks nothing up: each name gets a stand-in address, which later tells the name. */
export class Names {
  readonly #site: Pick<GateSite, 'hostname' | 'addressesOf' | 'isUnprivileged'>;
  readonly #networks: string[];
  /** By address. The one that was asked for last comes last. */
  readonly #names = new Map<string, string>();

  constructor(site: Pick<GateSite, 'hostname' | 'addressesOf' | 'isUnprivileged'>) {
    this.#site = site;
    this.#networks = site.isUnprivileged ? ON_LOOPBACK : ROUTED;
  }

  /** An address that is no stand-in is its own name. Undefined for a stand-in that no name has. */
  nameOf(address: string): string | undefined {
    return this.#networks.some((network) => address.startsWith(`${network}.`)) ? this.#names.get(address) : address;
  }

  /** Undefined if the bytes are no query. */
  async answer(bytes: Buffer): Promise<Buffer | undefined> {
    const query = bytes.length <= LONGEST_QUERY_BYTES ? ifPossible(() => decode(bytes)) : undefined;
    const [question, ...others] = query?.questions ?? [];
    if (query?.type !== 'query' || !question || others.length > 0) return undefined;
    const name = question.name.toLowerCase();
    const exists = isHostName(name) && !name.endsWith('.arpa');
    const addresses = exists && question.type === 'A' ? await this.#addressesOf(name) : [];
    const answers = addresses.map((data): Answer => ({ type: 'A', name: question.name, ttl: 1, data }));
    const flags = AUTHORITATIVE_ANSWER | RECURSION_DESIRED | RECURSION_AVAILABLE | (exists ? 0 : NO_SUCH_NAME);
    return ifPossible(() => encode({ type: 'response', id: query.id, flags, questions: [question], answers }));
  }

  async #addressesOf(name: string): Promise<string[]> {
    if (/(^|\.)localhost$/.test(name)) return ['127.0.0.1'];
    const services = await this.#site.addressesOf(name).catch(() => []);
    if (services.length > 0) return services;
    return [name === this.#site.hostname ? '127.0.0.1' : this.#standInFor(name)];
  }

  /** The address follows from the name, so one that a program has kept means no other name after a restart of the gate. */
  #standInFor(name: string): string {
    for (let slot = sha256(name).readUInt32BE() % SLOTS; ; slot = (slot + 1) % SLOTS) {
      const address = `${this.#networks[slot >> 16]}.${(slot >> 8) & 255}.${slot & 255}`;
      // The gate's own address is among the first.
      if (slot < 256 || (this.#names.get(address) ?? name) !== name) continue;
      this.#names.delete(address);
      this.#names.set(address, name);
      if (this.#names.size > MOST_NAMES) this.#names.delete(this.#names.keys().next().value ?? '');
      return address;
    }
  }
}
