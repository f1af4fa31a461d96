import { EventEmitter, on, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Calls } from '../control/channel.ts';
import { Holder } from '../control/holders.ts';
import type { Peer } from '../settings/host-rules.ts';
import { actFor, caller, newJobEnd } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { fallbackOn } from '../system/errors.ts';
import { NOBODY } from '../system/user.ts';
import type { Gate, GatePlan } from './gate.ts';
import type { Answer, Grant, Member } from './grant.ts';

// A container has one gate, in the process that came first. Sessions of other processes join it over the control socket.

const ANSWER_LIMIT_MS = 5000;
const RETRY_MS = 100;
const MOST_TRIES = 50;

type GateEvent = { peer: Peer } & ({ question: number } | { reason: string });

export interface GateMethods {
  /** False if this process does not serve that container. Otherwise the grant holds until the caller hangs up. */
  joinGate(site: string, grant: Grant): Promise<boolean>;
  /** Undefined once the gate has ended. */
  nextGateEvent(): Promise<GateEvent | undefined>;
  answerGate(question: number, answer: Answer): void;
}

/** A session's place at a gate. */
export interface Seat {
  /** Settles when the gate has ended. */
  lost: Promise<unknown>;
}

interface Hosted {
  opening: Promise<Gate | undefined>;
  keepers: Set<AbortSignal>;
}

const hosted = new Map<string, Hosted>();

/** Makes `member` one of the gate's until `use` aborts. A gate of this process lasts until every `keep` has aborted. */
export async function takeSeat(
  plan: GatePlan,
  member: Member,
  { use, keep }: { use: AbortSignal; keep: AbortSignal },
): Promise<Seat> {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const gate = await keepGate(hosted.get(plan.site.id) ?? host(plan), keep);
    if (gate) return seat(gate, member, use);
    for (const holder of Holder.others<GateMethods>()) {
      const joined = await joinThrough(holder, plan.site.id, member, use);
      if (joined) return joined;
    }
    use.throwIfAborted();
    // Nobody serves it, so the sidecar is ending or has lost its process.
    await plan.site.removeSidecar().catch(() => sleep(RETRY_MS));
  }
  throw new Error("Another program keeps taking the container's gate.");
}

/** The gate is a job of its own, since it may outlast the session that opens it. */
function host(plan: GatePlan): Hosted {
  const end = newJobEnd();
  let gate: Gate | undefined;
  const forget = (): void => {
    hosted.delete(plan.site.id);
    end.abort();
  };
  async function open(): Promise<Gate | undefined> {
    try {
      gate = await (await import('./gate.ts')).Gate.open(plan).catch(fallbackOn('in-use', undefined));
      return gate;
    } finally {
      if (gate) void gate.ended.then(forget);
      else forget();
    }
  }
  const job = { ended: end.signal, crash: () => gate?.close() };
  const entry = { opening: actFor({ ...caller(), user: NOBODY, job }, open), keepers: new Set<AbortSignal>() };
  hosted.set(plan.site.id, entry);
  return entry;
}

async function keepGate({ opening, keepers }: Hosted, keep: AbortSignal): Promise<Gate | undefined> {
  const gate = await opening;
  if (!gate || keepers.has(keep)) return gate;
  const release = (): void => void (keepers.delete(keep) && keepers.size === 0 && gate.close());
  keepers.add(keep);
  if (keep.aborted) release();
  else keep.addEventListener('abort', release);
  return gate;
}

function seat({ policy, ended }: Gate, member: Member, use: AbortSignal): Seat {
  if (!use.aborted) policy.add(member);
  use.addEventListener('abort', () => policy.members.delete(member));
  return { lost: ended };
}

function joinThrough(
  holder: Holder<GateMethods>,
  site: string,
  member: Member,
  use: AbortSignal,
): Promise<Seat | undefined> {
  return new Promise((resolve) => {
    // A holder that does not answer may be a command that the user has suspended.
    const silence = new AbortController();
    const limit = setTimeout(() => silence.abort(), ANSWER_LIMIT_MS);
    async function join(gate: Calls<GateMethods>): Promise<void> {
      if (!(await gate.joinGate(site, member.grant))) return;
      clearTimeout(limit);
      resolve({ lost });
      for (let event; (event = await gate.nextGateEvent());) passOn(event, member, gate).catch(() => undefined);
    }
    const lost = holder
      .ask(join, AbortSignal.any([use, silence.signal]))
      .catch(() => undefined)
      .finally(() => {
        clearTimeout(limit);
        resolve(undefined);
      });
  });
}

async function passOn(event: GateEvent, member: Member, gate: Calls<GateMethods>): Promise<void> {
  if ('reason' in event) member.onRefused(event.peer, event.reason);
  else await gate.answerGate(event.question, await member.ask(event.peer));
}

/** What this process answers on one connection from another. */
export function gateMethods(cleanup: Cleanup): GateMethods {
  const bus = new EventEmitter().setMaxListeners(0);
  let events: AsyncIterator<GateEvent[]> | undefined;
  let count = 0;
  return {
    async joinGate(site, grant) {
      const gone = newJobEnd();
      cleanup.add(() => gone.abort());
      const entry = hosted.get(site);
      const gate = entry && (await keepGate(entry, gone.signal).catch(() => undefined));
      if (!gate) return false;
      events = on(bus, 'event', { close: ['ended'] }) as AsyncIterator<GateEvent[]>;
      async function ask(peer: Peer): Promise<Answer> {
        const question = ++count;
        const answered = once(bus, `answer ${question}`, { signal: gone.signal }) as Promise<[Answer]>;
        bus.emit('event', { peer, question });
        return (await answered.catch((): [Answer] => ['unattended']))[0];
      }
      const onRefused = (peer: Peer, reason: string): void => void bus.emit('event', { peer, reason });
      void seat(gate, { grant, ask, onRefused }, gone.signal).lost.then(() => bus.emit('ended'));
      return true;
    },
    nextGateEvent: async () => ((await events?.next())?.value as GateEvent[] | undefined)?.[0],
    answerGate: (question, answer) => void bus.emit(`answer ${question}`, answer),
  };
}
