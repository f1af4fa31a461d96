/**
 * Calls `onTick` now and at the start of each second, until the function that it gives is called. A timer counts
 * elapsed time, so neither a sleep nor a change of the clock delays the next tick or piles ticks up.
 */
export function startTicking(onTick: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  function tick(): void {
    timer = setTimeout(tick, 1000 - (Date.now() % 1000));
    onTick();
  }
  tick();
  return () => clearTimeout(timer);
}
