import type { Duplex } from 'node:stream';
import systemTrustScript from '../../remote-scripts/gate-trust-system.sh';
import unprivilegedScript from '../../remote-scripts/gate-unprivileged.sh';
import gateScript from '../../remote-scripts/gate.sh';
import { Tunnel } from '../access/tunnel.ts';
import { runScript } from '../link/link.ts';
import type { Peer } from '../settings/host-rules.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { ifPossible } from '../system/if-possible.ts';
import type { GateSite } from '../workspace/gate-site.ts';
import { type Authority, certifier } from './authority.ts';
import { carry, type Route } from './connection.ts';
import { Refusal } from './grant.ts';
import { Names } from './names.ts';
import type { Policy } from './policy.ts';

const MOST_CONNECTIONS = 512;
const MOST_QUERIES = 256;
const REVIEW_EVERY_MS = 250;

export interface GatePlan {
  site: GateSite;
  /** The sidecar's image. */
  image: string;
  /** The ports that a rule names, with the web's first. */
  ports: number[];
  authority: Authority;
  policy: Policy;
}

/** The one way out of a container: its DNS server, and the far end of each of its connections. */
export class Gate {
  readonly policy: Policy;
  readonly #names: Names;
  readonly #route: Route;
  /** `isByRule` is set once a rule, and not an answer, has allowed the connection. */
  readonly #connections = new Map<Duplex, { peer: Peer; isByRule: boolean }>();
  #queries = 0;
  #review: NodeJS.Timeout | undefined;
  #tunnel: Tunnel | undefined;

  /** Fails with the code `in-use` if the container has a gate already. */
  static async open(plan: GatePlan): Promise<Gate> {
    const { site, image, authority } = plan;
    const gate = new Gate(plan);
    const trusting = { text: systemTrustScript, variables: { gate_authority: authority.certificate } };
    [gate.#tunnel] = await Promise.all([
      Tunnel.open(site.sidecar(image), {
        script: site.isUnprivileged
          ? { text: unprivilegedScript, variables: { ports: plan.ports.join(' ') } }
          : { text: gateScript, variables: { subnets: site.subnets.join(' ') } },
        accept: (destination) => gate.#accept(destination),
        resolve: (query) => gate.#resolve(query),
      }).catch((cause: unknown) => {
        if (!hasCode(cause, 'no-tunnel')) throw cause;
        throw cannotStart(messageOf(cause).replace(/^[^.]*\.\s*/, ''), cause);
      }),
      // Commands of a session have the authority through their variables too.
      site.asRoot && runScript(site.asRoot, trusting).catch(() => undefined),
    ]);
    if (!gate.#tunnel) throw cannotStart(`The image ${image} has no Perl.`);
    return gate;
  }

  private constructor({ site, authority, policy }: GatePlan) {
    this.policy = policy;
    this.#names = new Names(site);
    this.#route = { policy, certificateFor: certifier(authority) };
  }

  get ended(): Promise<void> {
    return this.#tunnel?.ended ?? Promise.resolve();
  }

  close(): void {
    this.#tunnel?.close();
  }

  /** `destination` is a port and an IPv4 address. */
  #accept(destination: Buffer): ((client: Duplex) => void) | undefined {
    if (destination.length !== 6) return undefined;
    const address = destination.subarray(2).join('.');
    const host = this.#names.nameOf(address);
    const peer = { host: host ?? address, port: destination.readUInt16BE() };
    const problem =
      (this.#connections.size >= MOST_CONNECTIONS && `${MOST_CONNECTIONS} connections are open already`) ||
      (host === undefined && 'the gate no longer knows which name that address stands for') ||
      (host === address && address.startsWith('127.') && "it is the gate's own port");
    if (problem) return void this.policy.noteRefused(peer, new Refusal(problem));
    return (client) => {
      const connection = { peer, isByRule: ifPossible(() => this.policy.current(peer)) !== undefined };
      this.#connections.set(client, connection);
      client.once('close', () => this.#connections.delete(client));
      this.#review ??= setInterval(() => this.#endForbidden(), REVIEW_EVERY_MS).unref();
      void carry(client, peer, this.#route);
    };
  }

  async #resolve(query: Buffer): Promise<Buffer | undefined> {
    if (this.#queries >= MOST_QUERIES) return undefined;
    this.#queries++;
    return this.#names.answer(query).finally(() => this.#queries--);
  }

  /** A rule applies at once, also to the connections that are open. */
  #endForbidden(): void {
    if (this.#connections.size === 0) this.#review = void clearInterval(this.#review);
    for (const [client, { peer, isByRule }] of this.#connections) {
      try {
        if (!this.policy.current(peer) && isByRule) throw new Refusal('it is no longer allowed');
      } catch (error) {
        if (isByRule) this.policy.noteRefused(peer, error);
        client.destroy();
      }
    }
  }
}

function cannotStart(detail: string, cause?: unknown): Failure {
  return new Failure('no-tunnel', `The network gate did not start, so the workspace has no network. ${detail}`.trim(), {
    fix: "It needs Linux 5.12 with nftables on the engine's machine, and an image with Perl, which --gate-image names.",
    cause,
  });
}
