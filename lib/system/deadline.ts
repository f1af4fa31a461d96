/** Settles as `work` does, or rejects with `late()` once the time is up. Stopping the work is the caller's job. */
export async function withDeadline<Result>(work: Promise<Result>, limitMs: number, late: () => Error): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  try {
    // Not a race of two promises: `late` may stop the work, whose failure would then win.
    return await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(late()), limitMs);
      work.then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
  }
}

/** Waits for `work`, whose failure does not matter. Gives undefined if it fails or is late. */
export function waitAtMost<Result>(work: Promise<Result>, limitMs: number): Promise<Result | undefined> {
  return withDeadline(work, limitMs, () => new Error('late')).catch(() => undefined);
}

/** A signal that aborts once the time is up, or with `signal`. */
export function timeLimited(limitMs: number, signal?: AbortSignal): AbortSignal {
  const late = AbortSignal.timeout(limitMs);
  // Node 20 collects a timeout that has no listener, even if `AbortSignal.any` follows it. It then never fires.
  late.addEventListener('abort', () => undefined);
  return signal ? AbortSignal.any([signal, late]) : late;
}

/** Whether a time limit, and nothing before it, has aborted the signal. */
export function isTimeUp({ reason }: AbortSignal): boolean {
  return reason instanceof DOMException && reason.name === 'TimeoutError';
}
