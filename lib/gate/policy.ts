import { isIPv4 } from 'node:net';
import { isPublic } from '../http/public-address.ts';
import { type HostRule, matches, parseRule, type Peer, ruleFor, WEB_PORTS } from '../settings/host-rules.ts';
import { adviceOf } from '../system/errors.ts';
import { refusalText } from '../workspace/gate-site.ts';
import { type Credential, type Grant, type Member, Refusal, type Standing } from './grant.ts';
import { decisionLog } from './log.ts';
import type { Registries } from './registries.ts';
import { followRules, rulesFile, type StoredRules, storeRules } from './stored-rules.ts';

const SSH_PORT = 22;

/** Why a connection may be made. With no `rule`, the gate reads each request, and lets only some pass. */
export interface Access {
  rule?: string;
  credential?: Credential;
  isRegistry?: boolean;
  /** The user typed this exact name, so it may lead to a private address. */
  mayBePrivate: boolean;
}

/** Decides what one container may reach. It looks up no name. */
export class Policy {
  readonly members = new Set<Member>();
  readonly registries: Registries;
  /** The standing rules of the member that joined last. */
  standing: Standing;
  readonly #projectFile: string;
  readonly #stored: (() => StoredRules)[];
  readonly #log: ReturnType<typeof decisionLog>;

  constructor({ key, folder }: { key: string; folder: string }, standing: Standing, registries: Registries) {
    this.standing = standing;
    this.registries = registries;
    this.#projectFile = rulesFile(folder);
    this.#stored = [rulesFile(undefined), this.#projectFile].map(followRules);
    this.#log = decisionLog(key);
  }

  add(member: Member): void {
    const { deny, readsRegistries, proxies } = member.grant;
    this.standing = { deny, readsRegistries, proxies };
    this.members.add(member);
  }

  /** What holds without a question. Throws if a rule denies it. */
  current(peer: Peer): Access | undefined {
    this.refuseIfDenied(peer);
    const grants = [...this.members].map(({ grant }) => grant);
    const allows = (rules: string[]): string[] => rules.filter((rule) => fits(rule, peer, 'allow'));
    const typed = allows([...grants.flatMap(({ allow }) => allow), ...this.#rules('allow')]);
    const rule = typed[0] ?? allows(this.#rules('accepted'))[0];
    const credential = grants
      .flatMap(({ credentials }) => credentials)
      .findLast(({ peers }) => peers.some(({ host, port }) => host === peer.host && port === peer.port));
    const readsRegistries = [this.standing, ...grants].every((one) => one.readsRegistries);
    const isRegistry = readsRegistries && this.registries.has(peer);
    if (!rule && !credential && !isRegistry) return undefined;
    const mayBePrivate = credential !== undefined || typed.some((one) => !one.startsWith('*'));
    return { rule, credential, isRegistry, mayBePrivate };
  }

  /** The ports of the web and of SSH, and those that this grant or a stored rule names. */
  portsWith({ allow, credentials }: Grant): number[] {
    const rules = [...allow, ...this.#rules('allow'), ...this.#rules('accepted')].map(parseRule);
    const named = [...rules, ...credentials.flatMap(({ peers }) => peers)].map((one) => one?.port);
    return [...new Set([...WEB_PORTS, SSH_PORT, ...named.filter((port) => typeof port === 'number')])];
  }

  refuseIfDenied(peer: Peer): void {
    const ofSessions = [this.standing, ...[...this.members].map(({ grant }) => grant)].flatMap(({ deny }) => deny);
    const denied = [...ofSessions, ...this.#rules('deny')].find((rule) => fits(rule, peer, 'deny'));
    if (denied) throw new Refusal(`the user has denied ${denied}`);
  }

  /** Asks the user. `why` is what is wrong if there is nobody to ask. */
  async ask(peer: Peer, why = 'no rule allows it'): Promise<Access> {
    const hint = `The user can allow it with \`codex-devpod network allow ${ruleFor(peer)}\``;
    if (isIPv4(peer.host) && !(await isPublic(peer.host))) throw new Refusal(`it is a private address. ${hint}`);
    for (const member of [...this.members].reverse()) {
      const answer = await member.ask(peer);
      if (answer === 'unattended') continue;
      if (answer === 'no') throw new Refusal('the user said no');
      this.refuseIfDenied(peer);
      if (answer === 'always') storeRules(this.#projectFile, [ruleFor(peer)], 'accepted');
      return { rule: answer === 'always' ? ruleFor(peer) : 'your answer', mayBePrivate: false };
    }
    throw new Refusal(`${why}. ${hint}`);
  }

  noteAllowed(peer: Peer, { rule, credential }: Access, request?: string): void {
    const ground = credential ? `--credential ${credential.name}` : (rule ?? 'a package registry');
    this.#log({ ...peer, verdict: 'allowed', reason: request ? `${ground}: ${request}` : ground });
  }

  /** Whatever went wrong, the connection is refused. Gives the sentence that says so. */
  noteRefused(peer: Peer, error: unknown): string {
    const reason = error instanceof Refusal ? error.message : adviceOf(error).replaceAll('\n', ' ');
    this.#log({ ...peer, verdict: 'refused', reason });
    for (const member of this.members) member.onRefused(peer, reason);
    return refusalText(peer, reason);
  }

  #rules(list: 'allow' | 'deny' | 'accepted'): string[] {
    return this.#stored.flatMap((read) => read()[list] ?? []);
  }
}

/** Rules are checked where they enter, and there are few, so each is parsed once. */
const parsed = new Map<string, HostRule | undefined>();

function fits(rule: string, peer: Peer, action: 'allow' | 'deny'): boolean {
  if (!parsed.has(rule)) parsed.set(rule, parseRule(rule));
  const found = parsed.get(rule);
  return found !== undefined && matches(found, peer, action);
}
