import type { ServiceAddress } from '../control/addresses.ts';
import { allAddresses, connectTo } from '../control/connect.ts';
import { isRunning } from '../store/owners.ts';
import { waitAtMost } from '../system/deadline.ts';
import type { ServiceMethods, SessionReport } from './protocol.ts';

const ANSWER_LIMIT_MS = 5000;

export interface SurveyedService extends ServiceAddress {
  /** Undefined if the service does not answer. */
  sessions: SessionReport[] | undefined;
}

/** Every running service, the latest first. Unlike `askEveryService`, this also tells of one that does not answer. */
export async function surveyServices(): Promise<SurveyedService[]> {
  const addresses = allAddresses().sort((one, other) => other.startedAt - one.startedAt);
  const all = await Promise.all(
    addresses.filter(isRunning).map(async (address) => ({ ...address, sessions: await sessionsOf(address) })),
  );
  return all.filter((service) => service.sessions ?? isRunning(service));
}

function sessionsOf(address: ServiceAddress): Promise<SessionReport[] | undefined> {
  const asking = connectTo<ServiceMethods>(address).then((channel) =>
    channel?.peer.listSessions({}).finally(() => channel.close()),
  );
  return waitAtMost(asking, ANSWER_LIMIT_MS);
}
