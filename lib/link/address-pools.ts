import { Failure } from '../system/errors.ts';

/** Docker's wording differs between releases. */
const USED_UP = /non-overlapping IPv4 address pool|address pools have been fully subnetted/;

/** The failure to report, if this output of Docker or Compose says that there is no subnet for another network. */
export function addressPoolFailure(output: string): Failure | undefined {
  if (!USED_UP.test(output)) return undefined;
  return new Failure('start-failed', 'Docker has no addresses left for another network.', {
    fix:
      'Merge or discard tasks that use Compose, remove a network that you do not need (see `docker network ls`), ' +
      'or widen "default-address-pools" in Docker\'s daemon.json. Then try again.',
  });
}
