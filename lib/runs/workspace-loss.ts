import { setMaxListeners } from 'node:events';
import type { ExecServer } from '../bridge/remote/exec-server.ts';

const signals = new WeakMap<ExecServer, AbortSignal>();

/** Aborts when an exec-server has ended. Unlike the promise `ended`, a signal lets each of many runs stop listening. */
export function endSignalOf(server: ExecServer): AbortSignal {
  let signal = signals.get(server);
  if (!signal) {
    const control = new AbortController();
    setMaxListeners(0, control.signal);
    void server.ended.then((failure) => control.abort(failure));
    signals.set(server, (signal = control.signal));
  }
  return signal;
}
