import type { Admission } from '../bridge/bridge.ts';
import type { Lease } from './pool/pool.ts';

/** Ends a client's admission, and what only that client has started. With `keepsTurns`, a turn under way goes on. */
export async function leaveSession(
  { pooled, bridge }: Lease,
  admission: Admission,
  keepsTurns: boolean,
): Promise<void> {
  const { turns } = bridge;
  const atWork = turns.atWork();
  const own = turns.onlyOpenIn(admission.attendant);
  const stopping = turns.abandon(keepsTurns ? own.filter((one) => !atWork.includes(one)) : own);
  admission.close();
  if (pooled.closing.aborted || !(await stopping)) pooled.isReusable = false;
}
