import { setTimeout as sleep } from 'node:timers/promises';
import trustScript from '../../remote-scripts/gate-trust.sh';
import { callerProxies } from '../http/proxies.ts';
import type { Settings } from '../settings/table.ts';
import { forbidReuse, newJobEnd } from '../system/caller.ts';
import { announce } from '../system/dialog.ts';
import { digestOf } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import { assignments } from '../system/quote.ts';
import type { GateSite } from '../workspace/gate-site.ts';
import type { Workspace, WorkspaceTarget } from '../workspace/workspace.ts';
import { type Authority, authorityOf } from './authority.ts';
import { findCredentials, type HeldCredential } from './credentials.ts';
import type { GatePlan } from './gate.ts';
import type { Grant, Member } from './grant.ts';
import { takeSeat } from './hosting.ts';
import { examineImage, storeFacts } from './image.ts';
import { Policy } from './policy.ts';
import { peerOf, Registries } from './registries.ts';
import { offerSuggestions } from './suggestions.ts';

/** For a workspace whose own image has no Perl. */
const DEFAULT_IMAGE = 'debian:stable-slim';
const RETRY_MS = 1000;
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);

/** Who is asked about a host, and told of a refusal. */
export type Attendants = Omit<Member, 'grant'>;

interface Prepared {
  /** The workspace's key, and the project's folder on the host. */
  key: string;
  folder: string;
  settings: Settings;
  held: HeldCredential[];
  authority: Authority;
}

/** One session's use of its container's gate. */
export class SessionGate {
  readonly #parts: Prepared;
  readonly #member: Member;
  readonly #keep = newJobEnd();
  #plan: GatePlan | undefined;
  #use: { ending: AbortController; seated: Promise<void> } | undefined;

  static async prepare(target: WorkspaceTarget, settings: Settings, attendants: Attendants): Promise<SessionGate> {
    const { projectFolder: folder = '' } = target;
    const [held, authority] = await Promise.all([findCredentials(settings, folder), authorityOf(target.key)]);
    if (held.length > 0) {
      forbidReuse();
      announce(`The gate of ${target.name} adds ${held.map(({ description }) => description).join('; ')}.`);
    }
    await offerSuggestions(target.suggestedHosts?.() ?? [], folder, target.name);
    return new SessionGate({ key: target.key, folder, settings, held, authority }, attendants);
  }

  private constructor(parts: Prepared, attendants: Attendants) {
    this.#parts = parts;
    this.#member = { ...attendants, grant: grantOf(parts.settings, parts.held) };
  }

  /** Call it for each opening of the workspace, whose container may have been restarted. */
  async serve(site: GateSite): Promise<void> {
    if (this.#plan?.site.id !== site.id) {
      const { settings, authority } = this.#parts;
      const facts = await examineImage(site);
      const image = settings['gate-image'] ?? (facts.hasPerl ? site.imageId : DEFAULT_IMAGE);
      if (image !== site.imageId) await site.provideImage(image);
      const policy = this.#newPolicy(new Registries(facts, (more) => storeFacts(site, more)));
      this.#plan = { site, image, ports: policy.portsWith(this.#member.grant), authority, policy };
      this.rest();
    }
    await this.wake();
  }

  /** Adds what the workspace's programs need: trust in the gate's authority, and no proxy of their own. */
  equip(workspace: Workspace): Workspace {
    const { authority, held } = this.#parts;
    const { certificate } = authority;
    const trust = assignments({ gate_authority: certificate, gate_digest: digestOf(certificate) }) + trustScript;
    const environment = Object.assign(
      { ...workspace.environment },
      Object.fromEntries(PROXY_VARIABLES.map((name) => [name, null])),
      ...held.map((one) => one.environment),
    ) as Workspace['environment'];
    const lines = [trust, ...held.flatMap((one) => one.setUp ?? [])];
    return { ...workspace, environment, setUp: async () => [(await workspace.setUp?.()) ?? '', ...lines].join('\n') };
  }

  /** Lets the session's own rules and credentials hold. */
  async wake(): Promise<void> {
    const plan = this.#plan;
    if (!plan || this.#keep.signal.aborted) return;
    const ending = newJobEnd();
    this.#use ??= { ending, seated: this.#stayAt(plan, ending.signal) };
    await this.#use.seated.catch((error: unknown) => {
      this.rest();
      throw error;
    });
  }

  rest(): void {
    this.#use?.ending.abort();
    this.#use = undefined;
  }

  close(): void {
    this.rest();
    this.#keep.abort();
  }

  /** Throws unless the workspace itself could read this address. */
  async checkUrl(url: URL): Promise<void> {
    if (!this.#plan) throw new Error('The workspace is not open.');
    const { registries } = this.#plan.policy;
    const policy = this.#newPolicy(registries);
    policy.add({ ...this.#member, grant: { ...this.#member.grant, credentials: [] }, onRefused: () => undefined });
    const peer = peerOf(url);
    try {
      const access = policy.current(peer);
      const isAllowed = access?.rule ?? (access && registries.isReading({ method: 'GET', headers: {} }, url));
      policy.noteAllowed(peer, access && isAllowed ? access : await policy.ask(peer), 'a tool pack');
    } catch (error) {
      throw new Failure('refused', policy.noteRefused(peer, error), { fix: 'Do without it, or ask the user.' });
    }
  }

  #newPolicy(registries: Registries): Policy {
    const { deny, readsRegistries, proxies } = this.#member.grant;
    return new Policy(this.#parts, { deny, readsRegistries, proxies }, registries);
  }

  /** Settles once the session has joined a gate. When that gate ends, the session opens the next or joins it. */
  async #stayAt(plan: GatePlan, use: AbortSignal): Promise<void> {
    const sit = (): ReturnType<typeof takeSeat> => takeSeat(plan, this.#member, { use, keep: this.#keep.signal });
    const follow = async (lost: Promise<unknown>): Promise<void> => {
      await Promise.race([lost, new Promise((resolve) => use.addEventListener('abort', resolve))]);
      if (use.aborted) return;
      const next = await sit().catch(() => ({ lost: sleep(RETRY_MS, undefined, { ref: false }) }));
      if (!use.aborted) void follow(next.lost);
    };
    void follow((await sit()).lost);
  }
}

function grantOf(settings: Settings, held: HeldCredential[]): Grant {
  return {
    allow: settings['allow-host'] ?? [],
    deny: settings['deny-host'] ?? [],
    readsRegistries: settings.registries ?? true,
    credentials: held.map(({ credential }) => credential),
    proxies: callerProxies(),
  };
}
