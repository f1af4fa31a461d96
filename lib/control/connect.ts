import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { withDeadline } from '../system/deadline.ts';
import { Failure, fallbackOn } from '../system/errors.ts';
import { statsOf } from '../system/files.ts';
import { allAddressFiles, readAddress, type ServiceAddress, servicePath } from './addresses.ts';
import { type Calls, Channel, serving } from './channel.ts';
import { commandMethods, greetingWith } from './command-side.ts';
import type { ControlMethods, SessionFilter } from './protocol.ts';

const GREETING_LIMIT_MS = 20_000;
const ANSWER_LIMIT_MS = 60_000;

/** Undefined if no service of ours listens there. */
export async function connectTo<Methods extends ControlMethods>(
  address: ServiceAddress | undefined,
): Promise<Channel<Methods> | undefined> {
  // The greeting holds the caller's variables, and another user could have taken over a path in /tmp.
  if (!address || statsOf(address.socket)?.uid !== process.getuid?.()) return undefined;
  const socket = connect(address.socket);
  return once(socket, 'connect').then(
    () => greet<Methods>(socket, address),
    () => undefined,
  );
}

/** Makes a socket a channel to the service, which then works for the current caller. Undefined if it is ending. */
export async function greet<Methods extends ControlMethods>(
  socket: Duplex,
  { pid, token }: Pick<ServiceAddress, 'pid' | 'token'>,
): Promise<Channel<Methods> | undefined> {
  const command = commandMethods();
  const channel = new Channel<ControlMethods>(socket, serving(command.methods), serviceEnded);
  void channel.closed.then(() => command.close());
  try {
    await withDeadline(channel.peer.greet(greetingWith(token)), GREETING_LIMIT_MS, () => serviceSilent({ pid }));
    return channel as Channel<Methods>;
  } catch (error) {
    socket.destroy();
    return fallbackOn('service-ended', undefined)(error);
  }
}

export function allAddresses(): ServiceAddress[] {
  return allAddressFiles().flatMap((file) => readAddress(file) ?? []);
}

/** Gives each running service's answer. There is usually one, and a second while an older one finishes its turns. */
export async function askEveryService<Result, Methods extends ControlMethods = ControlMethods>(
  ask: (service: Calls<Methods>, address: ServiceAddress) => Promise<Result>,
): Promise<Result[]> {
  const answers = allAddresses().map(async (address): Promise<Result[]> => {
    const channel = await connectTo<Methods>(address);
    if (!channel) return [];
    return withDeadline(ask(channel.peer, address), ANSWER_LIMIT_MS, () => serviceSilent(address))
      .then((answer) => [answer], fallbackOn('service-ended', []))
      .finally(() => channel.close());
  });
  return (await Promise.all(answers)).flat();
}

/** Closes the sessions that are only being kept warm. Call it before you ask whether anything uses a workspace. */
export async function releaseIdleSessions(filter: SessionFilter = {}): Promise<void> {
  await askEveryService((service) => service.releaseIdle(filter));
}

export function serviceSilent({ pid }: Pick<ServiceAddress, 'pid'>): Failure {
  return new Failure('service-silent', `The service, process ${pid}, does not answer.`, {
    fix: 'End it with `codex-devpod service stop`, and try again.',
  });
}

function serviceEnded(): Failure {
  return new Failure('service-ended', 'The service ended while this command was using it.', {
    fix: `Conversations are kept: see \`codex-devpod sessions\`. The service's log is ${servicePath('log')}.`,
  });
}
